"""The CronJobs that hpasim writes, on a real API server and under the real CronJob and Job controllers.

usage: HPASIM=BINARY KUBERNETES_BIN=FOLDER python -m unittest test_schedule

The folder holds etcd, kube-apiserver, kube-controller-manager and kubectl. No kubelet runs, so the test runs each
pod's command itself, as the pod's service account.
"""

import json
import os
import subprocess
import tempfile
import unittest
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import real_api
from release import Release
from vocabulary import Json

# It is 5:45 hours from UTC, so a job that ignored the zone would not run in this test.
ZONE = "Asia/Kathmandu"
SCENARIO = {
    "duration": "2d",
    "start": "2026-03-02T00:00:00Z",
    "timeZone": ZONE,
    "load": {"shapes": [{"constant": 100}]},
    "workload": {"name": "web", "requests": {"cpu": 1}, "cpuPerRequest": "10ms"},
}


def hpa(name: str) -> Json:
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 40},
    }


@unittest.skipUnless("KUBERNETES_BIN" in os.environ, "needs Kubernetes' own programs")
class OnARealServer(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        release = Release.find(Path(os.environ["KUBERNETES_BIN"]).resolve())
        self.plane = self.enterContext(real_api.running(release, self.folder, "--authorization-mode=RBAC"))
        self.plane.start_controllers("cronjob", "job")

    def call(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        home = {"HOME": str(self.folder)}
        return subprocess.run(command, cwd=self.folder, env=home, capture_output=True, text=True, check=False)

    def answer(self, *command: str | Path) -> str:
        done = self.call(*command)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def hpasim(self, *args: str) -> Json:
        answer: Json = json.loads(self.answer(Path(os.environ["HPASIM"]).resolve(), *args, "--json"))
        return answer

    def test_a_job_raises_the_minimum_of_its_hpa_alone_and_a_dump_reads_back(self) -> None:
        kubectl = (str(self.plane.release.folder / "kubectl"), f"--kubeconfig={self.plane.kubeconfig}", "-n", "shop")
        self.answer(*kubectl, "create", "namespace", "shop")
        self.answer(*kubectl, "label", "namespace", "shop", "pod-security.kubernetes.io/enforce=restricted")
        (self.folder / "scenario.json").write_text(json.dumps(SCENARIO))
        (self.folder / "hpas.yaml").write_text(f"{json.dumps(hpa('web'))}\n---\n{json.dumps(hpa('other'))}")
        start = datetime.now(ZoneInfo(ZONE)) + timedelta(seconds=75)
        start_line, end_line = (f"{it.minute} {it.hour} * * *" for it in (start, start + timedelta(hours=1)))
        setting = f"schedule={json.dumps([{'start': start_line, 'end': end_line, 'min': 30}])}"
        tuned = self.hpasim("tune", "scenario.json", "-f", "hpas.yaml", "--set", setting, "--vary", "min", "-o", "out")
        self.answer(*kubectl, "apply", "--validate=strict", "-f", "hpas.yaml", "-f", "out/schedule.yaml")

        (self.folder / "dump.yaml").write_text(self.answer(*kubectl, "get", "hpa,cronjobs", "-o", "yaml"))
        again = self.hpasim("run", "scenario.json", "-f", "dump.yaml", "--write", "none")
        self.assertEqual((again["podHours"], again["peakReplicas"]), (tuned["best"]["podHours"], 30))

        def pods() -> list[Json]:
            return list(json.loads(self.answer(*kubectl, "get", "pods", "-o", "json"))["items"])

        self.plane.supervisor.wait_for("the pod of the first job", pods, interval=2)
        [pod] = [it["spec"] for it in pods()]
        token = self.answer(*kubectl, "create", "token", pod["serviceAccountName"]).strip()
        as_the_pod = (*kubectl, f"--token={token}")
        self.assertEqual(pod["containers"][0]["command"], ["kubectl"])
        args = pod["containers"][0]["args"]
        self.answer(*as_the_pod, *args)
        self.assertEqual(self.answer(*kubectl, "get", "hpa", "web", "-o", "jsonpath={.spec.minReplicas}"), "30")
        self.assertIn("Forbidden", self.call(*as_the_pod, *("other" if it == "web" else it for it in args)).stderr)
