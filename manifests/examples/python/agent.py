#!/usr/bin/env python3
"""Create a Sandbox, wait for it, run a command in it, and delete it.

    agent.py NAMESPACE COMMAND [ARG...]

It needs the package "kubernetes", and a kubeconfig with the role seedbed-tenant in that namespace.
"""
import sys

from kubernetes import client, config, watch
from kubernetes.stream import stream

TIMEOUT = 120  # seconds, for the start and again for the command
CALL = {"_request_timeout": 30}


class Sandbox:
    def __init__(self, namespace, image):
        self.objects = client.CustomObjectsApi()
        self.api_client = self.objects.api_client  # stream() looks for this
        self.where = dict(group="agents.kruise.io", version="v1alpha1", plural="sandboxes", namespace=namespace)
        pod = {"terminationGracePeriodSeconds": 1, "containers": [{"name": "main", "image": image, "command": ["sleep", "infinity"]}]}
        body = {"apiVersion": "agents.kruise.io/v1alpha1", "kind": "Sandbox", "metadata": {"generateName": "agent-"}, "spec": {"template": {"spec": pod}}}
        self.name = self.objects.create_namespaced_custom_object(body=body, **self.where, **CALL)["metadata"]["name"]

    def wait(self):
        status = {}
        changes = watch.Watch().stream(
            self.objects.list_namespaced_custom_object, field_selector=f"metadata.name={self.name}", timeout_seconds=TIMEOUT, **self.where
        )
        for change in changes:
            status = change["object"].get("status", {})
            if any(c["type"] == "Ready" and c["status"] == "True" for c in status.get("conditions", [])):
                return
            if status.get("phase") in ("Succeeded", "Failed"):
                break
        raise RuntimeError(f"{self.name} is {status.get('phase', 'Pending')}: {status.get('message', '')}")

    def run(self, command):
        """Return the command's exit code, output and error output."""
        process = stream(self._exec, command)
        try:
            process.run_forever(timeout=TIMEOUT)
            if process.is_open():
                raise TimeoutError(f"{command[0]} still runs after {TIMEOUT} s")
            return process.returncode, process.read_stdout(timeout=0), process.read_stderr(timeout=0)
        except ValueError as error:  # how the client reports a failure that has no exit code
            raise RuntimeError(f"{command[0]} could not be started") from error
        finally:
            process.close()

    def _exec(self, command):
        path = f"/apis/access.seedbed.dev/v1alpha1/namespaces/{self.where['namespace']}/sandboxes/{self.name}/exec"
        query = [("command", command), ("stdout", True), ("stderr", True)]
        return self.api_client.call_api(path, "GET", query_params=query, auth_settings=["BearerToken"], _return_http_data_only=True, _preload_content=False)

    def delete(self):
        self.objects.delete_namespaced_custom_object(name=self.name, **self.where, **CALL)


def main(namespace, *command):
    config.load_kube_config()
    sandbox = Sandbox(namespace, "busybox:1.37")
    try:
        sandbox.wait()
        code, output, errors = sandbox.run(list(command))
    finally:
        sandbox.delete()
    sys.stdout.write(output)
    sys.stderr.write(errors)
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
