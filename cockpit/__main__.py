"""The program's entry. It imports nothing before it can take a Ctrl-C."""

import sys


def start() -> None:
    try:
        from cockpit.cli.main import main

        main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    start()
