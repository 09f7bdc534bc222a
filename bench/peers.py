"""Times CuPy and PyTorch for the R benchmarks.

Each line of standard input has a set-up statement, an expression and the seconds of rest before each
run, with tabs between them. Each line of output is the expression's median time in seconds, with the
device idle before and after, or NaN.
"""

import importlib
import statistics
import sys
import time
from typing import Any

MODULES = {"np": "numpy", "cp": "cupy", "torch": "torch", "pipelined": "pipelined"}


def synchronize(names: dict[str, Any]) -> None:
    if "cp" in names:
        names["cp"].cuda.Device().synchronize()
    if "torch" in names:
        names["torch"].cuda.synchronize()


def median_seconds(expression: str, idle: float, names: dict[str, Any]) -> float:
    code = compile(expression, "<benchmark>", "eval")
    times: list[float] = []
    while len(times) < 32 and (len(times) < 4 or not idle and sum(times[1:]) < 0.5):
        synchronize(names)
        time.sleep(idle if times else 0)
        started = time.perf_counter()
        result = eval(code, names)
        synchronize(names)
        times.append(time.perf_counter() - started)
        del result
    return statistics.median(times[1:])


def normal(rows: int, cols: int) -> Any:
    """A NumPy array of standard normal values, made on the device because that is quicker."""
    return importlib.import_module("cupy").random.standard_normal((rows, cols)).get()


def main() -> None:
    names: dict[str, Any] = {"normal": normal}
    for line in sys.stdin:
        setup, expression, idle = line.rstrip("\n").split("\t")
        try:
            for alias, module in MODULES.items():
                if f"{alias}." in line:
                    names[alias] = importlib.import_module(module)
            exec(setup, names)
            print(median_seconds(expression, float(idle), names), flush=True)
        except Exception as error:
            print(f"{expression}: {error}", file=sys.stderr)
            print("NaN", flush=True)


if __name__ == "__main__":
    main()
