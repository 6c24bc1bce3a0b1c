"""The `sengi` command. Each subcommand has a file of its own, and `app.py` lists them."""

import sys

from sengi.cli.signals import stopping_quietly
from sengi.cli.stdout import checked_stdout
from sengi.errors import SengiError


def main() -> None:
    """Run the command. A failure that the user can mend is one message, with no traceback."""
    try:
        with stopping_quietly(), checked_stdout():
            from sengi.cli.app import app  # slow enough for a Ctrl-C to land in it

            app(prog_name="sengi")
    except SengiError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:  # a reader such as `head` has had enough
        sys.exit(1)
    except OSError as error:
        sys.exit(f"Error: {error if error.filename else error.strerror or error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory. Use fewer rows or a smaller network.")
