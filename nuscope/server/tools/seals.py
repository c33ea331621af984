"""Tools that check seals. None creates or trusts a key."""

from typing import Any

from nuscope.server.toolbox import Toolbox


def register(toolbox: Toolbox) -> None:
    @toolbox.tool("reads")
    def nuscope_verify(path: str) -> dict[str, Any]:
        """Whether a file is intact and who signed it.

        `status` is trusted, tampered, unreadable, unknown-signer, unsigned or unsealed.
        """
        from nuscope.seal.verification import verify

        return verify(path).to_json()

    @toolbox.tool("reads")
    def nuscope_history(path: str) -> dict[str, Any]:
        """The steps that made a sealed file, with their parameters and inputs."""
        from nuscope.workflows.describing import history

        return history(path)

    @toolbox.tool("reads")
    def nuscope_identity() -> dict[str, Any]:
        """The person whose key signs results here, if any."""
        from nuscope.workflows.identity import who_signs

        return who_signs()
