"""Train the network of `particles` on simulated micrographs, and write its weights.

    python -m scripts.train_particles [--steps N] [--out FILE]

Needs PyTorch. No real image takes part.
"""

import argparse
import time
from collections import deque

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from fixtures.micrographs import micrograph
from nuscope.analyze.sizing.kernels.network import WEIGHTS, standardised, wiring

SIZE, BATCH, NEW_SCENES, POOL = 128, 12, 4, 2500


class Network(nn.Module):
    """Its layers are made when the wiring first asks for them."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleDict()
        self(torch.randn(2, 1, SIZE, SIZE))

    def layer(self, name, x, channels, size):
        if name not in self.layers:
            plain = name in ("head", "context")
            parts = [nn.Conv2d(x.shape[1], channels, size, padding=size // 2, bias=plain)]
            parts += [] if plain else [nn.BatchNorm2d(channels, momentum=0.03)]
            self.layers[name] = nn.Sequential(*parts, *[nn.ReLU(True)] * (name != "head"))
        return self.layers[name](x)

    def forward(self, images):
        blocks = wiring(
            functional.pixel_unshuffle(images, 2).contiguous(memory_format=torch.channels_last),
            self.layer,
            lambda x: functional.max_pool2d(x, 2),
            lambda x: functional.interpolate(x, scale_factor=2),
            lambda x: x.amax((2, 3), keepdim=True),
        )
        return functional.pixel_shuffle(blocks, 2)

    def save(self, path):
        stored = {}
        for name, parts in self.eval().layers.items():
            fused = nn.utils.fuse_conv_bn_eval(*parts[:2]) if len(parts) == 3 else parts[0]
            stored[name] = fused.weight.detach().permute(2, 3, 1, 0).half().contiguous().numpy()
            stored[f"{name}_bias"] = fused.bias.detach().numpy()
        np.savez_compressed(path, **stored)
        self.train()


def example(seed):
    """The input, the two targets, and weights that give small particles their say."""
    image, labels = micrograph(seed, SIZE * 3 // 2)
    marks, cross = labels.astype(np.float32), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    inner = (labels > 0) & (cv2.morphologyEx(marks, cv2.MORPH_GRADIENT, cross) == 0)
    distance = cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L2, 5).clip(0, SIZE)
    deepest = np.ones(labels.max() + 1, np.float32)
    np.maximum.at(deepest, labels.ravel(), distance.ravel())
    emphasis = np.where(labels > 0, np.clip(16 / deepest, 1, 3.5)[labels], 1)
    maps = (image, labels > 0, distance / deepest[labels], cv2.dilate(emphasis, np.ones((5, 5))))
    small = [cv2.resize(np.float32(m), (SIZE, SIZE), interpolation=cv2.INTER_AREA) for m in maps]
    return np.array(small, np.float16)


def batch(rng, pool):
    chosen = []
    for at in rng.integers(len(pool), size=BATCH):
        maps = np.rot90(pool[at], rng.choice(4, p=[0.55, 0.15, 0.15, 0.15]), (1, 2))
        maps = maps[..., :: rng.choice([1, -1])].astype(np.float32)
        maps[0] = standardised(maps[0].clip(0) ** rng.uniform(0.75, 1.3)) * rng.uniform(0.8, 1.25)
        chosen.append(maps)
    return torch.from_numpy(np.array(chosen))


def loss_of(logits, maps):
    targets, weights = maps[:, 1:3], maps[:, 3:]
    surprise = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    misfit = (logits[:, 1:].sigmoid() - targets[:, 1:]).abs()
    return ((0.6 * surprise[:, :1] + surprise[:, 1:] + misfit) * weights).mean()


@torch.no_grad()
def orthogonal_step(weight, velocity, rate):
    """Momentum with its singular values brought near 1 by Newton–Schulz steps (Muon)."""
    velocity.lerp_(weight.grad, 0.08)
    update = weight.grad.lerp(velocity, 0.92).reshape(len(weight), -1)
    update = update / (update.norm() + 1e-9)
    for _ in range(5):
        gram = update @ update.T
        update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
    weight.mul_(1 - 0.03 * rate).sub_(update.reshape(weight.shape), alpha=rate)


def train(steps, path):
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Network().to(memory_format=torch.channels_last)
    named = dict(network.named_parameters())
    kernels = {p: torch.zeros_like(p) for n, p in named.items() if p.ndim == 4 and "head" not in n}
    adam = torch.optim.Adam([p for p in named.values() if p not in kernels], fused=True)
    pool, losses = deque(map(example, range(100)), POOL), deque(maxlen=200)
    for step in range(1, steps + 1):
        pool.extend(example(100 + step * NEW_SCENES + at) for at in range(NEW_SCENES))
        maps, pace = batch(rng, pool), min(step / 30, 1, 1.5 * (1 - step / steps) + 0.01)
        loss = loss_of(network(maps[:, :1]), maps)
        network.zero_grad()
        loss.backward()
        adam.param_groups[0]["lr"] = 0.008 * pace
        adam.step()
        for weight, velocity in kernels.items():
            orthogonal_step(weight, velocity, 0.025 * pace)
        losses.append(loss.item())
        if step % 200 == 0 or step == steps:
            print(
                f"step {step}: loss {np.mean(losses):.4f}, {time.process_time():.0f} s", flush=True
            )
            network.save(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1400)
    parser.add_argument("--out", default=WEIGHTS)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    train(arguments.steps, arguments.out)
