//! `tune --edit`, and the patch that stands in for it.

use crate::harness::Sandbox;
use serde_json::{Value, json};
use std::process::Command;

const WORKLOAD: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - name: app
        image: example/app
        resources:
          requests:
            cpu: '2'   # from a load test
      - {name: log-agent, image: example/log, resources: {requests: {cpu: 10m}}}
";

const HPA: &str = "\
# Owned by the shop team.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 12   # agreed
  maxReplicas: 40
  metrics:
  - type: Resource
    resource: {name: cpu, target: {type: Utilization, averageUtilization: 30}}
";

pub(crate) const LOAD: [&str; 8] = [
    "--unit",
    "cores",
    "--set",
    "duration=1h",
    "--set",
    "load.shapes=[{points: [[0, 4], [20m, 1]]}]",
    "--set",
    "pipeline=ideal",
];
/// One value for each setting, so that the text of the edit is known.
pub(crate) const FORCED: [&str; 8] =
    ["--vary", "min=3", "--vary", "target=60", "--vary", "downWindow=120", "--vary", "workload.requests.cpu=1500m"];

fn tune(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.ask(
        &[
            &["tune", "--seeds", "1", "--margins", "{zoneLoss: none}", "-o", "out", "--write", "summary"],
            &LOAD[..],
            flags,
        ]
        .concat(),
    )
}

#[track_caller]
fn assert_gives_the_tuned_figures(sandbox: &Sandbox, file: &str, answer: &Value) {
    let again = sandbox.ask(&[&["run", "-f", file, "--write", "none"][..], &LOAD].concat());
    assert!(answer["verdict"] == "saving" && again["workloads"] == answer["best"]["workloads"], "{}", answer["set"]);
}

#[test]
fn only_the_changed_values_move_whatever_the_line_ends() {
    let before = format!("{WORKLOAD}---\n{HPA}");
    let after = before
        .replace("'2'", "'1500m'")
        .replace("Replicas: 12", "Replicas: 3")
        .replace("Utilization: 30", "Utilization: 60")
        + "  behavior:\n    scaleDown:\n      stabilizationWindowSeconds: 120\n";
    for (mark, end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let sandbox = Sandbox::new();
        sandbox.write("k8s/all.yaml", mark.to_owned() + &before.replace('\n', end));
        let answer = tune(&sandbox, &[&["-f", "k8s", "--edit"][..], &FORCED].concat());
        assert_eq!(sandbox.read("k8s/all.yaml"), mark.to_owned() + &after.replace('\n', end));
        assert_eq!(answer["edited"], json!(["k8s/all.yaml"]));
        assert_gives_the_tuned_figures(&sandbox, "k8s", &answer);
        assert_gives_the_tuned_figures(&sandbox, "out/hpa.yaml", &answer);
    }
}

#[test]
fn an_old_version_stays_and_the_search_keeps_to_what_it_can_say() {
    let head = &HPA[..HPA.find("  metrics").unwrap()];
    for (version, target) in [
        ("v1", "  targetCPUUtilizationPercentage: 30\n"),
        ("v2beta1", "  metrics: [{type: Resource, resource: {name: cpu, targetAverageUtilization: 30}}]\n"),
    ] {
        let (sandbox, before) = (Sandbox::new(), head.replace("/v2", &format!("/{version}")) + target);
        sandbox.write("k8s/hpa.yaml", &before).write("k8s/web.yaml", WORKLOAD);
        let answer = tune(&sandbox, &[&["-f", "k8s", "--edit"][..], &FORCED[..6]].concat());
        assert_eq!(sandbox.read("k8s/hpa.yaml"), before.replace(": 12", ": 3").replace(": 30", ": 60"));
        assert!(answer["remarks"][0].as_str().unwrap().ends_with("API version: downWindow"));
    }
}

#[test]
fn a_list_in_json_and_a_scaled_object_are_edited_too() {
    let scaled = json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "web"}, "spec": {"scaleTargetRef": {"name": "web"},
        "minReplicaCount": 12, "triggers": [{"type": "cpu", "metricType": "Utilization", "metadata": {"value": "30"}}]}});
    let (sandbox, before) =
        (Sandbox::new(), format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": [scaled]})));
    tune(sandbox.write("all.json", &before), &[&["-f", "all.json", "--edit"][..], &FORCED[..4]].concat());
    assert_eq!(sandbox.read("all.json"), before.replace(": 12", ": 3").replace("\"30\"", "\"60\""));
}

#[test]
fn where_one_edit_cannot_be_made_none_is_and_the_patch_is_shown() {
    let shared = HPA.replace("Replicas: 12", "Replicas: &count 12").replace("Replicas: 40", "Replicas: *count");
    let sandbox = Sandbox::new();
    sandbox.write("k8s/a.yaml", WORKLOAD).write("k8s/hpa.yaml", &shared);
    let command =
        |file| [&["tune", "--seeds", "1", "--write", "none", "--edit", "-f", file][..], &LOAD, &FORCED].concat();
    for (done, cause) in [
        (sandbox.call(&command("k8s")), "k8s/hpa.yaml:8"),
        (sandbox.pipe(format!("{WORKLOAD}---\n{HPA}"), &command("-")), "--edit=FILE"),
    ] {
        assert!(
            done.status == 1 && done.stdout.contains("  minReplicas: 3\n") && done.stdout.contains(cause),
            "{done:?}"
        );
    }
    assert_eq!([sandbox.read("k8s/a.yaml"), sandbox.read("k8s/hpa.yaml")], [WORKLOAD, &shared]);
}

#[test]
fn a_source_whose_values_are_not_the_rendered_ones_is_refused_at_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("all.yaml", format!("{WORKLOAD}---\n{HPA}"));
    for (source, complaint) in [
        ("autoscaling:\n  minReplicas: 5\n", "source.yaml:2: this says `5`, and the manifests have `12`"),
        ("autoscaling: {minReplicas: 12}\nresources: {requests: {cpu: 1}}\n", "source.yaml:2: this says `1`"),
        (&HPA.replace(": 40", ": 50"), "source.yaml:8: this says `50`"),
        ("- op: replace\n  path: /spec/minReplicas\n  value: 7\n", "source.yaml:3: this says `7`"),
        ("image: {tag: 1}\n", "no `autoscaling` block"),
        ("kind: Kustomization\n", "the kustomization itself"),
    ] {
        let error = sandbox
            .write("source.yaml", source)
            .refusal(&[&["tune", "-f", "all.yaml", "--edit=source.yaml"][..], &LOAD].concat());
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn the_values_in_a_helm_release_are_edited_like_those_in_a_file() {
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec:\n  values:\n    autoscaling: {minReplicas: 12}\n";
    let sandbox = Sandbox::new();
    sandbox.write("all.yaml", format!("{WORKLOAD}---\n{HPA}")).write("release.yaml", release);
    tune(&sandbox, &[&["-f", "all.yaml", "--edit=release.yaml"][..], &FORCED].concat());
    assert_eq!(sandbox.read("release.yaml"), release.replace("12", "3"));
}

#[test]
fn a_users_own_file_is_not_taken_for_an_earlier_result() {
    for name in ["hpa.yaml", "patch.yaml", "undo.yaml", "report.html"] {
        let sandbox = Sandbox::new();
        sandbox.write("in.yaml", HPA).write(&format!("k8s/{name}"), "# mine");
        assert!(
            sandbox
                .refusal(&[&["tune", "-f", "in.yaml", "-o", "k8s"][..], &LOAD].concat())
                .contains("did not write it")
        );
        assert_eq!(sandbox.read(&format!("k8s/{name}")), "# mine");
    }
}

/// Writes what a program prints to `rendered.yaml`.
fn render(sandbox: &Sandbox, command: &[&str]) {
    let done =
        Command::new(command[0]).args(&command[1..]).current_dir(sandbox.path("")).output().expect("it is installed");
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    sandbox.write("rendered.yaml", done.stdout);
}

#[test]
#[ignore = "needs kustomize; .ci/run provides it"]
fn kustomize_renders_the_tuned_figures_from_each_kind_of_patch() {
    let name = |kind: &str| format!("apiVersion: {kind}\nmetadata: {{name: web}}\n");
    let merging = format!(
        "{}spec:\n  minReplicas: 14 # for production\n---\n{}spec: {{replicas: 3}}\n",
        name("autoscaling/v2\nkind: HorizontalPodAutoscaler"),
        name("apps/v1\nkind: Deployment")
    );
    let operations = "- {op: replace, path: /spec/minReplicas, value: 14} # for production\n";
    let build = ["kustomize", "build", "k8s"];
    for (patch, target, changed) in [(&*merging, "", 4), (operations, ", target: {kind: HorizontalPodAutoscaler}", 1)] {
        let sandbox = Sandbox::new();
        sandbox.write("k8s/base.yaml", format!("{WORKLOAD}---\n{HPA}")).write("k8s/prod.yaml", patch);
        sandbox.write(
            "k8s/kustomization.yaml",
            format!("namePrefix: prod-\nresources: [base.yaml]\npatches: [{{path: prod.yaml{target}}}]\n"),
        );
        render(&sandbox, &build);
        let answer = tune(&sandbox, &[&["-f", "rendered.yaml", "--edit=k8s/prod.yaml"][..], &FORCED].concat());
        render(&sandbox, &build);
        assert_gives_the_tuned_figures(&sandbox, "rendered.yaml", &answer);
        assert!(
            sandbox.read("k8s/prod.yaml").contains("# for production")
                && answer["set"].as_object().unwrap().len() == changed
        );
    }

    let sandbox = Sandbox::new();
    let answer = tune(
        sandbox.write("base.yaml", format!("{WORKLOAD}---\n{HPA}")),
        &[&["-f", "base.yaml"][..], &FORCED].concat(),
    );
    render(
        sandbox.write("kustomization.yaml", "resources: [base.yaml]\npatches: [{path: out/patch.yaml}]\n"),
        &["kustomize", "build"],
    );
    assert_gives_the_tuned_figures(&sandbox, "rendered.yaml", &answer);
}

#[test]
#[ignore = "needs helm; .ci/run provides it"]
fn helm_renders_the_tuned_figures_from_the_edited_values() {
    let values = "\
autoscaling:
  enabled: true
  minReplicas: 12  # agreed
  maxReplicas: 40
  targetCPUUtilizationPercentage: 30
resources:
  requests: {cpu: 2}
";
    let (sandbox, template) = (Sandbox::new(), ["helm", "template", "shop", "chart", "--values", "prod.yaml"]);
    render(&sandbox, &["helm", "create", "chart"]);
    render(sandbox.write("prod.yaml", values), &template);
    let answer = tune(&sandbox, &[&["-f", "rendered.yaml", "--edit=prod.yaml"][..], &FORCED].concat());
    assert_eq!(
        sandbox.read("prod.yaml"),
        values.replace(": 12", ": 3").replace(": 30", ": 60").replace(": 2}", ": 1500m}")
    );
    render(&sandbox, &template);
    assert_gives_the_tuned_figures(&sandbox, "rendered.yaml", &answer);
}
