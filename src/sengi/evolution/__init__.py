"""Neuroevolution: `evolve`, the strategies behind it, and the tasks that score networks."""

import lazy_loader  # type: ignore[import-untyped]

__getattr__, *_ = lazy_loader.attach(
    __name__, ["shapes", "tasks"]
)  # `sg` asks for them before they are imported
