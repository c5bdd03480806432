"""Pools of nodes that follow made-up pods, and their series. It shares no code with hpasim."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from cluster import Pod
from exporters import MIB, Samples, Series, sparse
from workload import MINUTE

# What a log agent requests on every node, in cores and MiB.
AGENT = (0.1, 200)
# The minutes for which a node must have been one too many.
UNNEEDED = {"karpenter": 2, "group": 10}


@dataclass(frozen=True)
class PoolSpec:
    name: str
    # Karpenter removes any node whose pods fit elsewhere. A group's autoscaler removes only those that are half empty.
    manager: str
    cores: float
    mebibytes: int
    price: float
    fewest: int = 1


class Pool:
    """A node is there at once, so no pod ever waits. Its counts go on from one call of `follow` to the next."""

    def __init__(self, spec: PoolSpec) -> None:
        self.spec, self.chance, self.made = spec, random.Random(spec.name), 0
        self.nodes: dict[str, list[Pod]] = {}
        self.unneeded_minutes = 0
        self.node_minutes = 0

    def share(self, pods: list[Pod]) -> float:
        cores = AGENT[0] + sum(pod.settings.request for pod in pods)
        mebibytes = AGENT[1] + sum(pod.settings.memory_request for pod in pods)
        return max(cores / self.spec.cores, mebibytes / self.spec.mebibytes)

    def place(self, pod: Pod, nodes: dict[str, list[Pod]]) -> bool:
        """Takes one of the two emptiest nodes that have room."""
        fitting = sorted((pods for pods in nodes.values() if self.share([*pods, pod]) <= 1), key=self.share)
        if fitting:
            self.chance.choice(fitting[:2]).append(pod)
        return bool(fitting)

    def follow(self, pods: list[Pod]) -> None:
        """Lets a minute pass in which these pods run."""
        running, placed = set(pods), {pod for of_node in self.nodes.values() for pod in of_node}
        if running != placed:
            self.nodes = {name: [pod for pod in own if pod in running] for name, own in self.nodes.items()}
        for pod in (pod for pod in pods if pod not in placed):
            while len(self.nodes) < self.spec.fewest or not self.place(pod, self.nodes):
                self.made += 1
                self.nodes[f"{self.spec.name}-{self.made}"] = []
        self.node_minutes += len(self.nodes)

        emptiest = min(self.nodes, key=lambda name: self.share(self.nodes[name]))
        others = {name: list(own) for name, own in self.nodes.items() if name != emptiest}
        may_go = self.spec.manager == "karpenter" or self.share(self.nodes[emptiest]) < 0.5
        can_go = (
            may_go and len(others) >= self.spec.fewest and all(self.place(it, others) for it in self.nodes[emptiest])
        )
        self.unneeded_minutes = self.unneeded_minutes + 1 if can_go else 0
        if self.unneeded_minutes >= UNNEEDED[self.spec.manager]:
            self.nodes, self.unneeded_minutes = others, 0

    def record(self, start: int, minutes: list[list[Pod]]) -> Iterator[Series]:
        """Follows the pods of each minute from `start` on."""
        lives: defaultdict[tuple[str, tuple[str, str] | None], Samples] = defaultdict(list)
        for number, pods in enumerate(minutes, 1):
            self.follow(pods)
            for node, own in self.nodes.items():
                # In a rollout, two pods of a StatefulSet may have one name.
                for pod in (None, *dict.fromkeys((it.namespace, it.name) for it in own)):
                    lives[node, pod].append((start + number * MINUTE, 1))
        for (node, pod), samples in lives.items():
            times = [now for now, _ in sparse(samples)]
            if pod:
                labels = {"namespace": pod[0], "pod": pod[1], "node": node}
                yield "kube_pod_info", labels, [(now, 1) for now in times]
                continue
            for metric, labels, value in self.gauges(node):
                yield metric, labels, [(now, value) for now in times]

    def gauges(self, node: str) -> Iterator[tuple[str, dict[str, str], float]]:
        spec, instance_type = self.spec, f"{self.spec.name}.large"
        for resource, amount in (("cpu", spec.cores), ("memory", spec.mebibytes * MIB), ("pods", 58)):
            yield "kube_node_status_allocatable", {"node": node, "resource": resource}, amount
        agent = {"namespace": "logging", "pod": f"agent-{node}"}
        yield "kube_pod_info", agent | {"node": node}, 1
        yield "kube_pod_owner", agent | {"owner_kind": "DaemonSet", "owner_name": "agent"}, 1
        for resource, amount in (("cpu", AGENT[0]), ("memory", AGENT[1] * MIB)):
            yield "kube_pod_container_resource_requests", agent | {"container": "agent", "resource": resource}, amount
        if spec.manager == "karpenter":
            offering = {"instance_type": instance_type, "capacity_type": "on-demand"}
            own = {"node_name": node, "nodepool": spec.name, "resource_type": "cpu"}
            yield "karpenter_nodes_allocatable", offering | own, spec.cores
            yield "karpenter_cloudprovider_instance_type_offering_price_estimate", offering | {"zone": node}, spec.price
        else:
            yield "kube_node_labels", {"node": node, "label_eks_amazonaws_com_nodegroup": spec.name}, 1
            yield "node_total_hourly_cost", {"node": node, "instance_type": instance_type}, spec.price
