"""Shows that each guard is needed: without it, the fault suite must find wrong rows or stale writes.

Run ``make guards``, or ``python -m tests.faults.guards GUARD...`` for some of them.
"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support.processes import ROOT, environment

TESTS = {
    "late_commit": "test_kill_9_before_a_write_arrives",
    "merge_by_id": "test_kill_9_between_a_write_and_its_acknowledgement",
    "repeats_resend": "test_the_broker_refuses and handoffs-beside",
    "fatal_refusal": "test_the_broker_refuses and rows-and-handoffs",
    "pending_marks": "test_the_broker_refuses and alerts",
    "late_day": "test_the_broker_refuses and new-day",
    "hand_over": "test_workers_join_and_leave",
    "lease": "test_a_worker_frozen",
    "fence": "test_a_write_that_the_network_holds and pull-requests",
    "recovery": "test_new_workers_with_empty_disks",
}


def harm(guard):
    """None if the test passed, or failed for any reason but wrong rows or stale writes."""
    command = [sys.executable, "-m", "pytest", "tests/faults", "-q", "--tb=short", "-k", TESTS[guard]]
    variables = environment({"FAULT_WITHOUT": guard, "FAULT_ROUNDS": 1})
    output = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True).stdout
    if found := re.search(r"\d+ (?:values differ|stale records were written)", output):
        return found[0]
    print(output[-3000:], file=sys.stderr)
    return None


def main(guards):
    if unknown := set(guards) - TESTS.keys():
        sys.exit(f"there is no guard {min(unknown)!r}; choose from {', '.join(TESTS)}")
    results = []
    with ThreadPoolExecutor(3) as threads:  # Each mostly waits.
        for guard, result in zip(guards or TESTS, threads.map(harm, guards or TESTS), strict=True):
            results.append(result)
            print(f"without {guard:<16}{result or 'NOT SHOWN to be needed'}", flush=True)
    sys.exit(not all(results))


if __name__ == "__main__":
    main(sys.argv[1:])
