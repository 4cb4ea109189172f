"""Trains a small GPT on the bytes of a text file, and writes more text in its manner.

Under mpirun, each rank draws batches of its own.
"""

import argparse
import codecs
import sys
import time
from pathlib import Path

import numpy as np

import retape
import retape.distributed as dist
import retape.nn.functional as F
from retape import Tensor, nn
from retape.optim.lr_scheduler import CosineAnnealingLR, LinearLR, SequentialLR

WIDTH, HEADS, LAYERS, CONTEXT = 128, 4, 4, 64
BATCH_SIZE = 12


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = self.qkv(self.norm1(x)).split(WIDTH, dim=2)
        q, k, v = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.feed(self.norm2(x))


class GPT(nn.Module):
    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.token = nn.Embedding(vocabulary, WIDTH)
        nn.init.normal_(self.token.weight, std=0.02)
        self.position = nn.Parameter(retape.randn(CONTEXT, WIDTH) * 0.02)
        blocks = [Block() for _ in range(LAYERS)]
        self.body = nn.Sequential(*blocks, nn.LayerNorm(WIDTH), nn.Linear(WIDTH, vocabulary))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.body(self.token(tokens) + self.position)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bfloat16", action="store_true", help="train in mixed precision")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error(f"--steps must be at least 1, not {options.steps}")
    return options


def read_text(path: Path) -> tuple[bytes, Tensor]:
    """The distinct bytes of the file, and the file as positions among them."""
    text = path.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if b"\0" in text:
        raise ValueError(f"{path} is binary or UTF-16. Save it as UTF-8.")
    if len(text) < (least := 10 * (CONTEXT + 1)):
        raise ValueError(f"{path} has {len(text)} bytes of text, and needs at least {least}.")
    alphabet, tokens = np.unique(np.frombuffer(text, np.uint8), return_inverse=True)
    return alphabet.tobytes(), retape.from_numpy(tokens)


def loss_at(model: nn.Module, tokens: Tensor, starts: Tensor) -> Tensor:
    """How badly the model predicts each next token, in the windows that begin at `starts`."""
    windows = tokens[starts[:, None] + retape.arange(CONTEXT + 1)]
    return F.cross_entropy(model(windows[:, :-1]).flatten(0, 1), windows[:, 1:].flatten())


def train(model: nn.Module, tokens: Tensor, steps: int, bfloat16: bool) -> None:
    optimizer = retape.optim.AdamW(model.parameters(), 1e-3, betas=(0.9, 0.99), weight_decay=0.1)
    warm_up = max(1, steps // 20)
    rise = LinearLR(optimizer, 1 / warm_up, total_iters=warm_up)
    fall = CosineAnnealingLR(optimizer, max(1, steps - warm_up), eta_min=1e-4)
    scheduler = SequentialLR(optimizer, [rise, fall], milestones=[warm_up])

    @retape.compile
    def step() -> Tensor:
        with retape.autocast("cpu", enabled=bfloat16):
            loss = loss_at(model, tokens, retape.randint(len(tokens) - CONTEXT, (BATCH_SIZE,)))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        return loss.detach()

    for done in range(1, steps + 1):
        loss = step()
        scheduler.step()
        if dist.get_rank() == 0 and (done % 100 == 0 or done == steps):
            print(f"step {done}/{steps}  loss {loss.item():.4f}", flush=True)


@retape.no_grad()
def validation_loss(model: GPT, tokens: Tensor) -> float:
    starts = retape.arange(0, len(tokens) - CONTEXT, CONTEXT)
    losses = (loss_at(model, tokens, some).item() * len(some) for some in starts.split(BATCH_SIZE))
    return sum(losses) / len(starts)


@retape.no_grad()
def sample(model: GPT, tokens: Tensor, count: int) -> Tensor:
    """What follows the first window of `tokens`."""
    text = tokens[:CONTEXT]
    for _ in range(count):
        chances = model(text[None, -CONTEXT:])[0, -1].softmax(0)
        text = retape.cat([text, retape.multinomial(chances, 1)])
    return text[CONTEXT:]


def main() -> None:
    options = parse_options()
    try:
        alphabet, tokens = read_text(options.text)
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    training, held_out = tokens.split(len(tokens) - len(tokens) // 10)

    dist.init_process_group()
    retape.manual_seed(options.seed + dist.get_rank())
    model = GPT(len(alphabet))
    start = time.perf_counter()
    train(nn.parallel.DistributedDataParallel(model), training, options.steps, options.bfloat16)
    if dist.get_rank() != 0:
        return
    print(f"trained in {time.perf_counter() - start:.1f} s")
    print(f"validation loss {validation_loss(model, held_out):.4f}\n")
    written = bytes(alphabet[token] for token in sample(model, held_out, 500).tolist())
    print(written.decode(errors="replace"))


if __name__ == "__main__":
    main()
