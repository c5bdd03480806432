//! Manifests are found in files, folders and pipes as people keep them.

use crate::harness::{Sandbox, cpu_hpa};
use serde_json::{Value, json};

fn maximums(answer: &Value) -> Vec<Value> {
    answer["hpas"].as_array().unwrap().iter().map(|spec| spec["maxReplicas"].clone()).collect()
}

#[test]
fn a_folder_gives_its_manifests_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox
        .write("app/k8s/hpa.YML", cpu_hpa(1, 7, 50).to_string())
        .write("app/kustomization.yaml", "resources: [k8s/hpa.YML]")
        .write("app/values.yaml", "autoscaling: {maxReplicas: 3}\ncontainers: [")
        .write("app/scenario.yaml", json!({"manifests": [cpu_hpa(1, 8, 50)]}).to_string())
        .write("app/.cache/hpa.yaml", cpu_hpa(1, 9, 50).to_string())
        .write("app/output/web/hpa.yaml", cpu_hpa(1, 10, 50).to_string());
    #[cfg(unix)]
    std::os::unix::fs::symlink(sandbox.path("app"), sandbox.path("app/k8s/loop")).unwrap();
    let done = sandbox.call(&["check", "-f", "app", "--json"]);
    assert_eq!((maximums(&serde_json::from_str(&done.stdout).unwrap()), done.stderr), (vec![json!(7)], String::new()));
}

#[test]
fn a_kustomize_patch_does_not_replace_the_object_that_it_patches() {
    let sandbox = Sandbox::new();
    sandbox
        .write("app/base/hpa.yaml", cpu_hpa(1, 7, 50).to_string())
        .write("app/prod/kustomization.yaml", "resources: [../base]\npatches: [{path: more.yaml}]")
        .write(
            "app/prod/more.yaml",
            "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}}",
        );
    let done = sandbox.call(&["check", "-f", "app", "--json"]);
    assert_eq!((done.status, maximums(&serde_json::from_str(&done.stdout).unwrap())), (0, vec![json!(7)]));
}

#[test]
fn lists_of_every_form_are_opened() {
    let mut bare = cpu_hpa(1, 7, 50);
    bare.as_object_mut().unwrap().retain(|key, _| key == "metadata" || key == "spec");
    for list in [
        json!({"apiVersion": "v1", "kind": "List", "items": [cpu_hpa(1, 7, 50)]}),
        json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscalerList", "items": [bare]}),
        json!([cpu_hpa(1, 7, 50)]),
    ] {
        let done = Sandbox::new().pipe(list.to_string(), &["check", "-f", "-", "--json"]);
        assert_eq!((done.status, maximums(&serde_json::from_str(&done.stdout).unwrap())), (0, vec![json!(7)]));
    }
}

#[test]
fn a_later_object_replaces_its_namesake_unless_their_namespaces_differ() {
    let placed = |max, namespace| {
        let mut hpa = cpu_hpa(1, max, 50);
        hpa["metadata"]["namespace"] = json!(namespace);
        hpa
    };
    let sandbox = Sandbox::new();
    sandbox.write("all.json", json!([placed(5, "a"), placed(6, "b"), placed(7, "a")]).to_string());
    assert_eq!(maximums(&sandbox.ask(&["check", "-f", "all.json"])), [7, 6]);
}

#[test]
fn a_template_is_told_from_a_rendered_file_that_holds_braces() {
    let sandbox = Sandbox::new();
    for template in
        ["{{- if .Values.on }}\nkind: HorizontalPodAutoscaler\n{{- end }}", "kind: Service\nport: {{ .port }}\n"]
    {
        assert!(sandbox.write("t.yaml", template).refusal(&["check", "-f", "t.yaml"]).contains("helm template"));
    }
    let rendered = format!("kind: ConfigMap\ndata:\n  page: |\n    {{{{ .Title }}}}\n---\n{}\n", cpu_hpa(1, 7, 50));
    assert_eq!(maximums(&sandbox.write("r.yaml", &rendered).ask(&["check", "-f", "r.yaml"])), [7]);
    let broken = sandbox.write("r.yaml", rendered + "---\na: b: c").refusal(&["check", "-f", "r.yaml"]);
    assert!(broken.contains("r.yaml:8: not valid YAML"), "{broken}");
}

#[test]
fn a_mistyped_kind_is_not_passed_over() {
    let workload = json!({"apiVersion": "apps/v1", "spec": {"template": {}}});
    for (mut object, typed, meant) in [
        (cpu_hpa(1, 7, 50), "HorizontalPodAutoScaler", "HorizontalPodAutoscaler"),
        (workload, "StatefullSet", "StatefulSet"),
    ] {
        object["kind"] = json!(typed);
        let refusal = Sandbox::new().write("a.json", object.to_string()).refusal(&["check", "-f", "a.json"]);
        assert!(refusal.contains(&format!("write `kind: {meant}`")), "{refusal}");
    }
}
