//! Repositories as teams keep them: what is read from them, and where an edit lands.

use crate::edit::{FORCED, LOAD};
use crate::fleet;
use crate::harness::{Sandbox, cpu_hpa, project_file};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each file below `folder`, by its path from there.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = Path::new(path.file_name().unwrap());
        if path.is_dir() {
            files.extend(files_in(&path).into_iter().map(|(below, text)| (name.join(below), text)));
        } else {
            files.insert(name.to_owned(), std::fs::read_to_string(&path).unwrap());
        }
    }
    files
}

/// A layout from tests/repositories: lines of `key: value`, then files. A line `-- PATH` starts a file, and
/// `-- PATH = NAME` copies a file or a folder from `shared`.
struct Layout(String);

impl Layout {
    fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let head = self.0.split("\n-- ").next().unwrap();
        head.lines().filter_map(move |line| line.strip_prefix(key)?.strip_prefix(": "))
    }

    fn write(&self, sandbox: &Sandbox, line_end: &str) {
        let write = |path: &str, text: &str| _ = sandbox.write(&format!("repo/{path}"), text.replace('\n', line_end));
        for file in self.0.trim_end().split("\n-- ").skip(1) {
            let (head, text) = file.split_once('\n').unwrap_or((file, ""));
            match head
                .split_once(" = ")
                .map(|(path, name)| (path, project_file(&format!("tests/repositories/shared/{name}"))))
            {
                Some((path, shared)) if Path::new(&shared).is_dir() => {
                    files_in(Path::new(&shared))
                        .iter()
                        .for_each(|(below, text)| write(&format!("{path}/{}", below.display()), text));
                }
                Some((path, shared)) => write(path, &std::fs::read_to_string(shared).unwrap()),
                None => write(head, &format!("{text}\n")),
            }
        }
        for chart in self.all("packs").map(|chart| sandbox.path(&format!("repo/{chart}"))) {
            run(sandbox, &["helm", "package", chart.to_str().unwrap()]);
            std::fs::remove_dir_all(chart).unwrap();
        }
    }

    fn check(&self, line_end: &str) -> Result<(), String> {
        let sandbox = Sandbox::new();
        self.write(&sandbox, line_end);
        let before = files_in(&sandbox.path("repo"));
        let workload = self.all("workload").next().unwrap_or("prod/web");
        let mut flags = vec!["-f", "repo", "--workload", workload, "--write", "none"];
        flags.extend(self.all("flags").flat_map(str::split_whitespace).chain(LOAD));
        let tune = ["tune", "--edit", "--json", "--seeds", "1", "--margins", "{zoneLoss: none}"];
        let done = sandbox.call(&[&tune[..], &flags, &FORCED].concat());

        let mut edited = files_in(&sandbox.path("repo"));
        edited.retain(|path, text| before.get(path) != Some(text));
        let answer: Value = serde_json::from_str(&done.stdout).unwrap_or_default();
        let said = format!("{} {} {}", answer["set"], answer["edits"], done.stderr);
        let expect =
            |holds: bool, what: &str| holds.then_some(()).ok_or_else(|| format!("{what}\n{said}\n{edited:#?}"));
        expect(
            edited.keys().map(|it| it.to_str().unwrap()).eq(self.all("edits").flat_map(str::split_whitespace)),
            "files",
        )?;
        if let Some(reason) = self.all("refused").next() {
            return expect(done.status != 0 && said.contains(reason), reason);
        }
        let text: String = edited.values().map(String::as_str).collect();
        self.all("has").try_for_each(|part| expect(text.contains(&part.replace("\\n", line_end)), part))?;
        expect(text.matches('\n').count() == text.matches(line_end).count(), "line ends")?;
        let sets = self.all("sets").next().unwrap_or("min target downWindow workload.requests.cpu");
        expect(done.status == 0 && answer["set"].as_object().unwrap().keys().eq(sets.split(' ')), "settings")?;
        let again = sandbox.ask(&[&["run"][..], &flags].concat());
        expect(again["workloads"] == answer["best"]["workloads"], "the figures of a run")
    }
}

fn run(sandbox: &Sandbox, command: &[&str]) {
    let done = Command::new(command[0]).args(&command[1..]).current_dir(sandbox.path("")).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
}

fn assert_layouts(line_end: &str) {
    let mut layouts = files_in(Path::new(&project_file("tests/repositories")));
    layouts.retain(|path, _| path.extension().is_some_and(|it| it == "txt"));
    assert!(layouts.len() >= 30);
    let fault = |(name, text): (PathBuf, String)| Some(format!("{name:?}: {}", Layout(text).check(line_end).err()?));
    let faults: Vec<_> = layouts.into_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
#[ignore = "needs helm and kustomize; .ci/run provides them"]
fn each_layout_is_edited_where_its_stage_reads_or_is_refused() {
    assert_layouts("\n");
}

#[test]
#[ignore = "needs helm and kustomize; .ci/run provides them"]
fn each_layout_keeps_the_line_ends_of_windows() {
    assert_layouts("\r\n");
}

#[test]
#[ignore = "needs kustomize; .ci/run provides it"]
fn check_takes_stages_in_turn_at_their_own_lines_and_run_asks_for_one() {
    let sandbox = Sandbox::new();
    sandbox
        .write("k8s/base/hpa.json", cpu_hpa(1, 7, 50).to_string())
        .write("k8s/base/kustomization.yaml", "resources: [hpa.json]");
    for (stage, min) in [("eu", 9), ("us", 2)] {
        let patch = format!(
            "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {{name: web}}\nspec:\n  minReplicas: {min}\n  maxReplicas: 8\n"
        );
        sandbox.write(&format!("k8s/{stage}/kustomization.yaml"), "resources: [../base]\npatches: [{path: hpa.yaml}]");
        sandbox.write(&format!("k8s/{stage}/hpa.yaml"), patch);
    }
    let done = sandbox.call(&["check", "-f", "k8s"]);
    assert!(done.status == 1 && done.stdout.contains("k8s/eu/hpa.yaml:6"), "{done:?}");
    assert_eq!(sandbox.call(&["check", "-f", "k8s", "--stage", "us"]).status, 0);
    assert!(sandbox.refusal(&[&["run", "-f", "k8s"][..], &LOAD].concat()).contains("k8s/eu, k8s/us"));
    assert!(sandbox.refusal(&["check", "-f", "k8s", "--stage", "asia"]).contains("k8s/eu, k8s/us"));
}

#[test]
fn a_missing_program_or_chart_is_named_once_and_plain_manifests_need_none() {
    let sandbox = Sandbox::new();
    let release = |name: &str, chart: &str| {
        json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": name},
            "spec": {"chart": {"spec": {"chart": chart, "sourceRef": {"kind": "HelmRepository", "name": "all"}}}}})
        .to_string()
    };
    sandbox
        .write("k8s/plain/hpa.json", cpu_hpa(1, 7, 50).to_string())
        .write("k8s/plain/kustomization.yaml", "resources: [hpa.json]");
    let complaints = || {
        let done = sandbox.command(&["check", "-f", "k8s"]).env("PATH", "").output().unwrap();
        assert!(done.status.success());
        String::from_utf8(done.stderr).unwrap()
    };
    assert_eq!(complaints(), "");
    (0..8).for_each(|number| {
        _ = sandbox.write(&format!("k8s/{number}.yaml"), release(&format!("app{number}"), "absent"))
    });
    sandbox
        .write("k8s/local.yaml", release("local", "web"))
        .write("k8s/web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    sandbox.write("k8s/prod/kustomization.yaml", "{namespace: prod, resources: [../plain]}");
    let said = complaints();
    for words in ["`kustomize`", "`helm` is not on the PATH", "the chart `absent` is not here", "7 more", "helm pull"] {
        assert_eq!(said.matches(words).count(), 1, "{words} in {said}");
    }
}

#[test]
fn values_templates_and_placeholders_are_called_what_they_are() {
    let hpa = cpu_hpa(1, 7, 50).to_string();
    for (text, meant, not_meant) in [
        ("proxy:\n  autoscaling: {enabled: true}\n".to_owned(), "Helm values", "holds no"),
        ("kind: ConfigMap\ndata:\n  allow: {{ ranges|join(';') }}\n".to_owned(), "unrendered template", "elm"),
        (hpa.replace("\"Deployment\"", "\"${KIND:=Deployment}\""), "fill in the placeholder", "mistaken-target"),
    ] {
        let done = Sandbox::new().write("in.yaml", text).call(&["check", "-f", "in.yaml"]);
        let said = done.stdout + &done.stderr;
        assert!(said.matches(meant).count() == 1 && !said.contains(not_meant), "{said}");
    }
}

/// In the example fleet, shop/checkout runs 2 to 4 pods at 70%, and is advised a higher maximum.
fn checkout(min: u32) -> String {
    format!(
        "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {{name: checkout}}\nspec:\n  \
         scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: checkout}}\n  minReplicas: {min}\n  \
         maxReplicas: 4  # the budget\n  metrics:\n  - type: Resource\n    \
         resource: {{name: cpu, target: {{type: Utilization, averageUtilization: 70}}}}\n"
    )
}

/// The exit status, and the text of the pull request.
fn audit(sandbox: &Sandbox, flags: &[&str]) -> (i32, String) {
    let index = fleet::first_days(sandbox);
    let done =
        sandbox.call(&[&["audit", "--recorded", index, "--shard", "2/7", "-o", "out", "--markdown"], flags].concat());
    (done.status, done.stdout + &done.stderr)
}

#[test]
fn an_audit_edits_the_copy_that_has_the_clusters_values_and_asks_if_two_have() {
    let sandbox = Sandbox::new();
    sandbox
        .write("k8s/a/hpa.yaml", checkout(2))
        .write("k8s/b/hpa.yaml", checkout(2))
        .write("k8s/c/hpa.yaml", checkout(1));
    let before = files_in(&sandbox.path("k8s"));
    let (status, text) = audit(&sandbox, &["-f", "k8s", "--edit"]);
    assert!(status == 1 && text.contains("any of k8s/a/hpa.yaml, k8s/b/hpa.yaml") && !text.contains("max="), "{text}");
    assert_eq!(files_in(&sandbox.path("k8s")), before);

    let (status, text) = audit(&sandbox, &["-f", "k8s", "--edit", "--stage", "k8s/a", "--stage", "c"]);
    let report: Value = serde_json::from_str(&sandbox.read("out/audit.json")).unwrap();
    let max = &report["workloads"][0]["set"]["max"];
    assert!(
        status == 0 && text.contains(&format!("max={max}")) && report["edited"] == json!(["k8s/a/hpa.yaml"]),
        "{text}"
    );
    assert_eq!(sandbox.read("k8s/a/hpa.yaml"), checkout(2).replace("Replicas: 4", &format!("Replicas: {max}")));
    assert_eq!([sandbox.read("k8s/b/hpa.yaml"), sandbox.read("k8s/c/hpa.yaml")], [checkout(2), checkout(1)]);
}

#[test]
fn a_pending_change_is_neither_edited_nor_taken_back_by_the_patch() {
    let sandbox = Sandbox::new();
    let (status, text) = audit(sandbox.write("k8s/hpa.yaml", checkout(3)), &["-f", "k8s", "--edit"]);
    assert!(status == 1 && text.contains("min is 3 there and 2 in the cluster"), "{text}");
    assert!(
        sandbox.read("k8s/hpa.yaml") == checkout(3)
            && !sandbox.read("out/shop/checkout/patch.yaml").contains("minReplicas")
    );
}

#[test]
fn a_file_that_a_stage_outside_of_the_given_folder_reads_is_not_edited() {
    let sandbox = Sandbox::new();
    sandbox
        .write(".git/HEAD", "")
        .write("common/hpa.yaml", checkout(2))
        .write("common/kustomization.yaml", "resources: [hpa.yaml]");
    for stage in ["eu", "us"] {
        sandbox.write(&format!("{stage}/kustomization.yaml"), "resources: [../common]");
    }
    let (status, text) = audit(&sandbox, &["-f", "common/hpa.yaml", "--edit"]);
    assert!(
        status == 1 && text.contains("shared by eu, us") && sandbox.read("common/hpa.yaml") == checkout(2),
        "{text}"
    );
}

#[test]
fn each_owner_gets_a_patch_that_git_applies_and_the_files_stay() {
    let (sandbox, before) = (Sandbox::new(), checkout(2).replace('\n', "\r\n"));
    sandbox.write("k8s/hpa.yaml", &before).write(".github/CODEOWNERS", "* @shop/all\n/k8s/ @shop/payments\n");
    assert_eq!(audit(&sandbox, &["-f", "k8s", "--by-owner"]).0, 0);
    assert!(
        sandbox.read("k8s/hpa.yaml") == before
            && sandbox.read("out/_owners/shop-payments.md").contains("shop/checkout")
    );
    run(&sandbox, &["git", "apply", "out/_owners/shop-payments.patch"]);
    let after = sandbox.read("k8s/hpa.yaml");
    assert_eq!(
        before.split_inclusive('\n').zip(after.split_inclusive('\n')).filter(|(old, new)| old != new).count(),
        1
    );

    std::fs::remove_dir_all(sandbox.path(".github")).unwrap();
    audit(sandbox.write("k8s/hpa.yaml", &before), &["-f", "k8s", "--by-owner"]);
    assert!(files_in(&sandbox.path("out/_owners")).keys().eq(["shop.md", "shop.patch"].map(Path::new)));
}
