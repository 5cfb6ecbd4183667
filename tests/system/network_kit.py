"""For tests that send multicast, which must stay in a network namespace of their own."""

import os
import subprocess
import sys

import pytest

WITH_SBIN = os.environ["PATH"] + ":/usr/sbin:/sbin"


def need_namespaces():
    if subprocess.run(["unshare", "-rn", "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("multicast is tested only in network namespaces of our own, and none can be made")


def runs_apart(request, folder):
    """Runs the calling test anew in a namespace that has only loopback, and gives True. There it gives False."""
    if os.environ.get("TEST_IS_APART"):
        return False
    need_namespaces()
    test = f"{request.node.fspath}::{request.node.name}"
    again = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={folder}/apart", test]
    command = ["unshare", "-rn", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh", *again]
    done = subprocess.run(command, env=os.environ | {"TEST_IS_APART": "1", "PATH": WITH_SBIN}, check=False, timeout=300)
    assert done.returncode == 0
    return True
