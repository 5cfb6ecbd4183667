import argparse
import shutil
import signal
import sys
import tempfile

from etcd import Etcd

from .soak import Plan, Soak, cluster


def main():
    parser = argparse.ArgumentParser(prog="make soak", description="Soak the replicated platform at full rate.")
    parser.add_argument("minutes", type=float)
    minutes = parser.parse_args().minutes
    if not 0 < minutes <= 7 * 24 * 60:
        parser.error("MINUTES must be above 0, and at most a week")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    plan, folder = Plan(seconds=60 * minutes), tempfile.mkdtemp(prefix="tickwire-soak-")
    failures = []
    try:
        with Etcd(folder) as etcd, cluster(folder, etcd, plan) as platform:
            failures = Soak(platform, plan).run().failures
    except KeyboardInterrupt:
        return 130
    finally:
        if not failures:
            shutil.rmtree(folder)
    for failure in failures:
        print(f"FAILED: {failure}")
    print(f"The logs and journals are in {folder}" if failures else "Passed: nothing grew, and all records agree.")
    return 1 if failures else 0


sys.exit(main())
