"""What the audit's advice does to awkward services, in the week after it and over several rounds.

usage: HPASIM=BINARY python -m unittest test_advice

It needs prometheus and promtool on the PATH. With FLEET_FOLDER set, each test leaves its files in a folder there.
"""

import os
import tempfile
import unittest
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import awkward
import pools
import rushes
from nodes import PoolSpec
from workload import HISTORY, HOUR, MINUTE, WEEK, Bounds, Json, Settings, Workload
from world import Outcome, World

# By how many percent of all requests two weeks may differ before one counts as worse.
FAILURE_NOISE = 0.02
# Advice may add a fifth to the latency. The rest allows for histograms, and for a busier week.
MOST_LATENCY = 1.25


class WorldTest(unittest.TestCase):
    world: ClassVar[World]

    @classmethod
    def start_world(cls, workloads: list[Workload], nodes: Sequence[PoolSpec] = ()) -> None:
        if kept := os.environ.get("FLEET_FOLDER"):
            folder = Path(kept).resolve() / cls.__name__
            folder.mkdir(parents=True)
        else:
            folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.world = World(str(Path(os.environ["HPASIM"]).resolve()), folder, workloads, nodes)

    def assert_no_slower(self, after: Outcome, before: Outcome) -> None:
        self.assertLessEqual(after.mean_latency / before.mean_latency, MOST_LATENCY, "the mean latency")
        self.assertLessEqual(after.p99_latency / before.p99_latency, MOST_LATENCY, "the 99th percentile")


def told(row: Json) -> str:
    return f"{row['name']} is {row['verdict']}, with {row['set']}: {row['reason']}"


class WeekAfter(WorldTest):
    rows: ClassVar[dict[str, Json]]

    @classmethod
    def setUpClass(cls) -> None:
        cls.start_world(awkward.WORKLOADS)
        cls.world.play(HISTORY)
        cls.rows = cls.world.audit(HISTORY)

    @classmethod
    @cache
    def today(cls, name: str, on_full_nodes: bool = False) -> Outcome:
        return cls.world.week_after(name, cls.world.running[name].settings, on_full_nodes)

    @classmethod
    @cache
    def after(cls, name: str, on_full_nodes: bool = False) -> Outcome:
        return cls.world.week_after(name, cls.world.advised(cls.rows[name]), on_full_nodes)

    def advised(self) -> list[Json]:
        """The rows with advice for services that have no trouble with scaling."""
        rows = [self.rows[it.name] for it in [*awkward.HEALTHY, *awkward.TROUBLED_OTHERWISE]]
        return [row for row in rows if row["set"]]

    def test_no_more_requests_fail_even_on_full_nodes(self) -> None:
        for row in self.advised():
            for on_full_nodes in (False, True):
                with self.subTest(told(row), on_full_nodes=on_full_nodes):
                    failed = self.after(row["name"], on_full_nodes).failed_percent
                    # Most weeks have no failures, and today's then need not be played.
                    if failed > FAILURE_NOISE:
                        today = self.today(row["name"], on_full_nodes)
                        self.assertLessEqual(failed, today.failed_percent + FAILURE_NOISE)

    def test_latency_rises_by_a_fifth_at_most(self) -> None:
        for row in self.advised():
            with self.subTest(told(row)):
                self.assert_no_slower(self.after(row["name"]), self.today(row["name"]))

    def test_a_saving_saves_and_adds_a_tenth_to_the_pods_at_most(self) -> None:
        for row in self.advised():
            if row["verdict"] == "saving":
                with self.subTest(told(row)):
                    after, today = self.after(row["name"]), self.today(row["name"])
                    self.assertLess(after.core_hours, today.core_hours)
                    self.assertLessEqual(after.pod_hours / today.pod_hours, 1.1)

    def test_the_owners_bounds_hold(self) -> None:
        for workload in awkward.BOUNDED:
            row, bounds = self.rows[workload.name], workload.bounds
            with self.subTest(told(row)):
                # The others waste so much that their bounds leave room for a saving.
                if not bounds.keep and not bounds.is_guaranteed:
                    self.assertEqual(row["verdict"], "saving")
                advised = self.world.advised(row)
                self.assertGreaterEqual(advised.min, max(2, bounds.zones, bounds.min_available + 1))
                if bounds.is_guaranteed:
                    self.assertEqual(advised.request, advised.limit)
                if bounds.keep:
                    self.assertEqual((advised.min, advised.request), (workload.settings.min, workload.settings.request))
                if bounds.limit_range:
                    self.assertGreaterEqual(advised.request, bounds.limit_range[0])
                    self.assertLessEqual(advised.limit / advised.request, bounds.limit_range[1])
                if bounds.quota:
                    self.assertLessEqual(advised.max, bounds.quota[0])
                    self.assertLessEqual(advised.max * advised.limit, bounds.quota[1])

    def test_no_limit_goes_below_what_a_start_uses(self) -> None:
        for row in self.advised():
            with self.subTest(told(row)):
                program = self.world.running[row["name"]].program
                self.assertGreaterEqual(self.world.advised(row).limit, program.startup_cores)

    def test_the_wasteful_services_save_half(self) -> None:
        names = [it.name for it in awkward.WASTEFUL]
        kept = sum(self.after(it).core_hours for it in names) / sum(self.today(it).core_hours for it in names)
        self.assertLessEqual(kept, 0.5, [told(self.rows[it]) for it in names])

    def test_a_harmful_change_is_rolled_back(self) -> None:
        for workload in awkward.BROKEN_BY_A_CHANGE:
            row = self.rows[workload.name]
            with self.subTest(told(row)):
                self.assertEqual(row["verdict"], "regressed")
                self.assertEqual(self.world.advised(row), workload.settings)

    def test_a_harmless_change_is_not_blamed(self) -> None:
        for workload in [*awkward.HEALTHY, *awkward.TROUBLED_OTHERWISE]:
            with self.subTest(told(self.rows[workload.name])):
                self.assertNotEqual(self.rows[workload.name]["verdict"], "regressed")

    def test_a_healthy_service_is_not_at_risk(self) -> None:
        for workload in awkward.HEALTHY:
            with self.subTest(told(self.rows[workload.name])):
                self.assertNotEqual(self.rows[workload.name]["verdict"], "at-risk")

    def test_a_service_that_is_fine_is_left(self) -> None:
        row = self.rows[awkward.FINE.name]
        self.assertEqual((row["verdict"], row["set"]), ("fine", {}), told(row))

    def test_a_crash_loop_is_a_risk_that_no_setting_mends(self) -> None:
        row = self.rows[awkward.CRASHING.name]
        self.assertEqual((row["verdict"], row["set"]), ("at-risk", {}), told(row))

    def test_failures_in_a_rush_are_a_risk_that_is_mended(self) -> None:
        name = awkward.RUSHED.name
        self.assertEqual(self.rows[name]["verdict"], "at-risk", told(self.rows[name]))
        self.assertLessEqual(
            self.after(name).failed_percent, self.today(name).failed_percent / 4, told(self.rows[name])
        )


class Rushes(WorldTest):
    """The advised CronJobs run for a week, and then the workloads are audited again."""

    first: ClassVar[dict[str, Json]]
    second: ClassVar[dict[str, Json]]
    today: ClassVar[dict[str, Outcome]]
    after: ClassVar[dict[str, Outcome]]

    @classmethod
    def setUpClass(cls) -> None:
        cls.start_world([*rushes.REPEATING, rushes.BY_CHANCE])
        world = cls.world
        world.play(HISTORY)
        cls.first = world.audit(HISTORY)
        cls.today = {it.name: world.week_after(it.name, it.settings) for it in rushes.REPEATING}
        for name in cls.today:
            world.running[name].deploy(world.advised(cls.first[name]))
        cls.after = world.play(WEEK)
        cls.second = world.audit(HISTORY + WEEK)

    def test_a_schedule_leaves_a_tenth_of_the_failures_at_a_tenth_more_cost(self) -> None:
        for name, today in self.today.items():
            with self.subTest(told(self.first[name])):
                self.assertIn("schedule", self.first[name]["set"])
                self.assertLessEqual(self.after[name].failed_percent, today.failed_percent / 10)
                self.assertLessEqual(self.after[name].core_hours / today.core_hours, 1.1)

    def test_rushes_at_random_times_get_no_schedule(self) -> None:
        for rows in (self.first, self.second):
            self.assertNotIn("schedule", rows[rushes.BY_CHANCE.name]["set"])

    def test_the_next_audit_takes_the_cronjobs_for_one_configuration(self) -> None:
        for name in self.today:
            row = self.second[name]
            with self.subTest(told(row)):
                self.assertIn(row["verdict"], ("saving", "fine"))
                self.assertLessEqual(len(row["changes"]), 1)


@dataclass
class Round:
    row: Json
    settings: Settings
    week: Outcome

    def __str__(self) -> str:
        week = self.week
        met = f"{week.failed_percent:.2f}% failed, {week.mean_latency:.3f} s, {week.p99_latency:.3f} s at the 99th"
        return f"{told(self.row)}\n    Then: {week.core_hours:.0f} core-hours, {week.pod_hours:.0f} pod-hours, {met}"


def with_fixed_requests(workloads: list[Workload]) -> list[Workload]:
    """Then every saving puts more load on each pod."""
    return [replace(it, bounds=Bounds(keep="requests")) for it in workloads]


class Rounds(WorldTest):
    """Each week the last two weeks are audited, and whatever is advised is merged."""

    COUNT = 6
    WITH_A_CEILING = with_fixed_requests(awkward.HIDDEN_CEILING[:2])
    WASTEFUL = awkward.WASTEFUL[:1]
    WITHOUT_A_CEILING = WASTEFUL + with_fixed_requests(awkward.SLOW_WITH_LOAD)
    untouched: ClassVar[dict[str, Outcome]]
    rounds: ClassVar[dict[str, list[Round]]]

    @classmethod
    def setUpClass(cls) -> None:
        cls.start_world([*cls.WITH_A_CEILING, *cls.WITHOUT_A_CEILING])
        world = cls.world
        world.play(HISTORY)
        cls.untouched = {name: world.week_after(name, it.settings) for name, it in world.running.items()}
        cls.rounds = {name: [] for name in world.running}
        for _ in range(cls.COUNT):
            rows = world.audit(2 * WEEK)
            for name, row in rows.items():
                world.running[name].deploy(world.advised(row))
            for name, week in world.play(WEEK).items():
                cls.rounds[name].append(Round(rows[name], world.running[name].settings, week))
            (world.folder / "rounds.txt").write_text("\n".join(cls.story(name) for name in cls.rounds))

    @classmethod
    def story(cls, name: str) -> str:
        return "".join(f"\n{number}. {it}" for number, it in enumerate(cls.rounds[name], 1))

    def test_the_cost_falls_and_settles(self) -> None:
        # Latency leaves the last group next to nothing to save.
        for workloads, most in ((self.WASTEFUL, 0.5), (self.WITH_A_CEILING, 0.95), (awkward.SLOW_WITH_LOAD, 1.02)):
            for name in (it.name for it in workloads):
                with self.subTest(self.story(name)):
                    costs = [it.week.core_hours / self.untouched[name].core_hours for it in self.rounds[name]]
                    self.assertLess(costs[-1], most)
                    self.assertAlmostEqual(costs[-1] / costs[-2], 1, delta=0.1)

    def test_without_a_ceiling_nothing_fails_and_the_cost_never_rises(self) -> None:
        for workload in self.WITHOUT_A_CEILING:
            rounds = self.rounds[workload.name]
            with self.subTest(self.story(workload.name)):
                self.assertLessEqual(max(it.week.failed_percent for it in rounds), FAILURE_NOISE)
                for earlier, later in pairwise(rounds):
                    self.assertLessEqual(later.week.core_hours / earlier.week.core_hours, 1.03)

    def test_latency_does_not_creep(self) -> None:
        for workload in self.WITHOUT_A_CEILING:
            with self.subTest(self.story(workload.name)):
                self.assert_no_slower(self.rounds[workload.name][-1].week, self.untouched[workload.name])

    def test_a_hidden_ceiling_is_met_once_and_rolled_back(self) -> None:
        for workload in self.WITH_A_CEILING:
            rounds = self.rounds[workload.name]
            with self.subTest(self.story(workload.name)):
                bad = [number for number, it in enumerate(rounds) if it.week.failed_percent > FAILURE_NOISE]
                self.assertEqual(len(bad), 1, "the weeks with failures")
                # The first step stays below the ceiling, and the last audit no longer sees the bad week.
                self.assertIn(bad[0], range(1, self.COUNT - 3))
                self.assertEqual(rounds[bad[0] + 1].row["verdict"], "regressed")
                self.assertEqual(rounds[bad[0] + 1].settings, rounds[bad[0] - 1].settings)


class Nodes(WorldTest):
    rows: ClassVar[dict[str, Json]]
    pools: ClassVar[dict[str, Json]]

    @classmethod
    def setUpClass(cls) -> None:
        cls.start_world(pools.WORKLOADS, pools.POOLS)
        cls.world.play(HISTORY)
        cls.rows = cls.world.audit(HISTORY)
        cls.pools = {pool["name"]: pool for pool in cls.world.answer["bill"]["pools"]}

    def test_each_pool_has_its_bill_and_the_resource_that_binds_it(self) -> None:
        binds = {name: pool["binds"] for name, pool in self.pools.items()}
        self.assertEqual(binds, {"compute": "cpu", "memory": "memory", "tight": "memory"})
        for name, pool in self.pools.items():
            real = self.world.pools[name]
            monthly = 730 * HOUR * real.spec.price * real.node_minutes * 60 / HISTORY / HOUR
            self.assertAlmostEqual(pool["monthly"] / monthly, 1, delta=0.05, msg=name)
            self.assertAlmostEqual(pool["modelledNodeHours"] / pool["nodeHours"], 1, delta=0.15, msg=name)

    def test_the_bill_falls_by_about_what_was_promised(self) -> None:
        advised = {name: self.world.advised(row) for name, row in self.rows.items()}
        for name in ("compute", "memory"):
            today, after = (self.world.bill_of_the_next_week(name, settings) for settings in ({}, advised))
            promised = self.pools[name]["savedMonthly"] / self.pools[name]["monthly"]
            # The audit does not count on a group to fall below the fewest nodes that it has had, and this one does.
            most_beyond = 0.05 if name == "compute" else 0.25
            self.assertTrue(0.1 < promised - 0.03 < 1 - after / today < promised + most_beyond, (name, today, after))

    def test_only_what_binds_is_sized_and_memory_only_within_its_guards(self) -> None:
        sized = {name: sorted(key for key in row["set"] if "requests" in key) for name, row in self.rows.items()}
        self.assertEqual([sized[name] for name in ("catalog", "profiles")], [["workload.requests.memory"]] * 2)
        self.assertFalse(any("workload.requests.memory" in sized[name] for name in ("api", "web", "leaky")), sized)
        # A quarter above 1,100 MiB, in steps of 32.
        self.assertEqual(self.rows["catalog"]["set"]["workload.requests.memory"], "1376Mi")
        self.assertIn("Its memory request stays, since its use still grows", self.rows["leaky"]["remarks"])

    def test_what_frees_no_node_is_no_saving(self) -> None:
        self.assertEqual(self.pools["tight"]["savedMonthly"], 0)
        for row in (self.rows["cache"], self.rows["tiny"]):
            self.assertEqual((row["verdict"], row["set"]), ("fine", {}), told(row))
        self.assertIn("frees no node of `tight`, where memory binds", self.rows["tiny"]["reason"])
        self.assertFalse((self.world.folder / "audit/shop/tiny/patch.yaml").exists())
        self.assertNotIn("predicted", (self.world.folder / "audit/shop/tiny/past-advice.json").read_text())


class Event(WorldTest):
    NODE_POOL = """apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: compute}
spec:
  limits: {cpu: 64}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: []
"""

    def test_the_nodes_and_the_bill_are_about_as_planned(self) -> None:
        self.start_world([it for it in pools.WORKLOADS if it.pool == "compute"], pools.POOLS[:1])
        self.world.play(HISTORY)
        (self.world.folder / "pool.yaml").write_text(self.NODE_POOL)
        self.world.audit(HISTORY, "-f", "pool.yaml", "--expect", "3x", "--from", "2099-01-05", "--for", "7d")
        event, pool = self.world.answer["event"], self.world.pools["compute"]
        for planned in event["workloads"]:
            it = self.world.running[planned["name"].removeprefix("shop/")]
            it.workload = replace(it.workload, load=multiplied(it.workload.load, 3))
            it.deploy(replace(it.settings, **planned["set"]))
        pool.node_minutes, peak = 0, 0
        for _ in range(WEEK // MINUTE):
            pool.follow([pod for it in self.world.running.values() for pod in it.next_minute().pods])
            peak = max(peak, len(pool.nodes))
        [need], bill = event["pools"], pool.spec.price * pool.node_minutes / 60
        print(f"{need} for {peak} nodes, {event['nodeCost']} for {bill:.0f}")
        self.assertAlmostEqual(event["nodeCost"]["event"] / bill, 1, delta=0.15)
        self.assertAlmostEqual(need["peakNodes"]["event"] / peak, 1, delta=0.15)
        self.assertGreaterEqual(int(need["shortLimits"][0]["set"]), 4 * peak)
        self.assertIn("nodes", [it["limit"] for it in event["workloads"][0]["givesOut"]])


def multiplied(load: Callable[[int], float], times: float) -> Callable[[int], float]:
    return lambda now: times * load(now)
