"""Turning a plain function into a tool: confined to the roots, annotated, with clear errors."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, Literal, TypeVar

from fastmcp import FastMCP
from fastmcp.server.dependencies import get_context
from fastmcp.tools import ToolResult

from nuscope.model.caller import calling
from nuscope.model.errors import NuscopeError
from nuscope.model.jobs import Jobs
from nuscope.model.jsonable import plain

Function = TypeVar("Function", bound=Callable[..., Any])
Effect = Literal["reads", "new-files", "instrument", "external"]
_HINTS: dict[Effect, dict[str, bool]] = {
    "reads": {"readOnlyHint": True, "openWorldHint": False},
    "new-files": {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False},
    "instrument": {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": False},
    "external": {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": True},
}


@dataclass
class Toolbox:
    """What the tools of one server share."""

    server: FastMCP
    roots: tuple[Path, ...]
    jobs: Jobs = field(default_factory=Jobs)

    def tool(self, effect: Effect) -> Callable[[Function], Function]:
        """Serve a function that returns a JSON object, under its own name and docstring."""

        def register(function: Function) -> Function:
            @wraps(function)
            def confined(**arguments: Any) -> ToolResult:
                try:
                    with calling(roots=self.roots, agent=_client_name()):
                        answer = function(**arguments)
                except NuscopeError as error:
                    return _result(error.to_json(), is_error=True)
                return answer if isinstance(answer, ToolResult) else _result(answer)

            schema = {"type": "object"}
            self.server.tool(confined, annotations=_HINTS[effect], output_schema=schema)
            return function

        return register


def _result(answer: dict[str, Any], is_error: bool = False) -> ToolResult:
    document = plain(answer)
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    return ToolResult(text, structured_content=document, is_error=is_error)


def _client_name() -> str:
    client = get_context().session.client_params
    return client.client_info.name[:100] if client else "MCP client"
