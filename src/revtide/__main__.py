"""The ``revtide`` program."""

import os
import signal
import sys
import traceback

TRY_AGAIN_LATER = 75


def main() -> None:
    arguments = sys.argv[1:]
    if "deliver" in arguments and (arguments[0] == "deliver" or arguments[0].startswith("-")):
        _run_for_a_mail_server()
    else:
        _run()


def _run() -> None:
    from revtide.cli.app import run

    run()


def _run_for_a_mail_server() -> None:
    """Any status but 75 bounces the mail, so every failure gets it: a mistyped flag, a broken install."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(TRY_AGAIN_LATER))
    delivered = False
    try:
        _run()
        delivered = True
    except SystemExit as ending:
        delivered = not ending.code
    except BaseException as error:
        print("revtide:", traceback.format_exception_only(error)[-1].strip(), file=sys.stderr, flush=True)
    finally:
        if not delivered:
            os._exit(TRY_AGAIN_LATER)  # Python's own exit can fail too, and then has a status of its own.


if __name__ == "__main__":
    main()
