"""Where the `askwell` command starts, before anything that needs a POSIX system is imported."""

import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Error: Askwell does not run on Windows itself. Install it in WSL 2, or run it with Docker.")
    from askwell import startup

    startup.begin()
    from askwell import cli

    cli.main()


if __name__ == "__main__":
    main()
