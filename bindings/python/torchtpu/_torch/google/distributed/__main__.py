"""`python -m torch.tpu.distributed` prints a launch's variables, for a shell to `eval`."""

import shlex
import sys

from torchtpu._torch.google.distributed import _launch_variables


def main() -> None:
    if sys.argv[1:]:
        sys.exit(
            'torch.tpu.distributed takes no arguments: eval "$(python -m torch.tpu.distributed)", then run torchrun'
        )
    try:
        variables = _launch_variables(None, None)
        world_size = int(variables["NNODES"]) * int(variables.pop("LOCAL_WORLD_SIZE"))
    except (RuntimeError, ValueError) as error:
        sys.exit(f"torch.tpu.distributed: {error}")
    for name, value in (variables | {"WORLD_SIZE": str(world_size)}).items():
        print(f"{name}={shlex.quote(value) if value else ''}")


if __name__ == "__main__":
    main()
