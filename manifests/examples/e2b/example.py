"""Writes a file and runs commands in a sandbox, with E2B's SDK.

    pip install e2b
    set -a; . .demo/e2b.env; set +a
    python example.py

Seedbed's tests run only the SDK for JavaScript. This example has not been run.
"""

import os
import sys

from e2b import Sandbox

# With neither variable, the SDK would call E2B's own servers.
if not os.environ.get("E2B_API_URL") and not os.environ.get("E2B_DOMAIN"):
    sys.exit("Set E2B_API_URL or E2B_DOMAIN to your edge.")

sandbox = Sandbox.create("base", envs={"GREETING": "Hello"}, timeout=60)
try:
    sandbox.files.write("/tmp/greet.sh", 'echo "$GREETING from $(hostname)"')
    result = sandbox.commands.run("sh /tmp/greet.sh")
    print(result.stdout.strip())

    sandbox.commands.run('for i in 1 2 3; do echo "step $i"; done', on_stdout=lambda text: print(text, end=""))
    print(f"A server on its port 3000 would be at {sandbox.get_host(3000)}")
finally:
    sandbox.kill()
