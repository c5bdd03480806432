//! What `kubectl` printed, given in place of a manifest.

use crate::harness::{Sandbox, cpu_hpa};

const NAME: &str = "Name:              tiles\nNamespace:         maps\n";
const REFERENCE: &str = "Labels:            <none>\nReference:         Deployment/tiles\n";
const METRICS: &str = "Metrics:           ( current / target )\n  \"jobs\" (target average value):  14 / 10\n";
const BOUNDS: &str = "Min replicas:      1\nMax replicas:      20\n";
const PODS: &str = "Deployment pods:   4 current / 6 desired\n";
const CONDITIONS: &str =
    "Conditions:\n  Type  Status  Reason  Message\n  ScalingActive  True  ValidMetricFound  it could\n";
const EXPLAIN: [&str; 3] = ["explain", "-f", "paste.txt"];

fn pasted(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("paste.txt", text);
    sandbox
}

#[test]
fn a_description_is_read_whatever_surrounds_it() {
    let whole = [NAME, REFERENCE, METRICS, BOUNDS, PODS].concat();
    let deployment = "Name:  tiles\nNamespace:  maps\nReplicas:  4 desired | 4 updated\nStrategyType:  RollingUpdate\n";
    for text in [
        whole.replace(NAME, ""),
        format!("$ kubectl describe hpa tiles\n{whole}"),
        format!("```\n{whole}```\n"),
        whole.lines().map(|line| format!("> {line}\n")).collect(),
        format!("{deployment}\n{whole}\n{deployment}"),
        // An old `kubectl` does not say that an Object metric has a Value target.
        whole.replace("(target average value)", "on Service/tiles"),
    ] {
        // 4 × 14 / 10 is 5.6.
        assert_eq!(pasted(&text).ask(&EXPLAIN)["replicas"], 6, "{text}");
    }
}

#[test]
fn a_description_without_its_count_asks_for_one() {
    for rest in ["", CONDITIONS] {
        let sandbox = pasted(&[NAME, REFERENCE, METRICS, BOUNDS, rest].concat());
        assert!(sandbox.refusal(&EXPLAIN).contains("add --replicas N"));
        assert_eq!(sandbox.ask(&[&EXPLAIN[..], &["--replicas", "4"]].concat())["replicas"], 6);
    }
}

#[test]
fn a_part_that_was_cut_gets_no_default() {
    let old =
        "Annotations:  autoscaling.alpha.kubernetes.io/metrics: [{\"type\":\"Pods\"...\nTarget CPU utilization:  60%\n";
    for (parts, lacking) in [
        ([NAME, METRICS, BOUNDS, PODS], "`Reference:`"),
        ([NAME, REFERENCE, BOUNDS, PODS], "its metrics"),
        ([NAME, REFERENCE, old, BOUNDS], "its metrics"),
        ([NAME, REFERENCE, METRICS, "Max replicas:  20\n"], "`Min replicas:`"),
    ] {
        let error = pasted(&parts.concat()).refusal(&EXPLAIN);
        assert!(error.contains(lacking) && error.contains("kubectl get hpa tiles -n maps -o yaml"), "{error}");
    }
}

#[test]
fn other_output_is_named_with_the_command_that_gives_the_object() {
    let heading = "NAME     REFERENCE           TARGETS   MINPODS   MAXPODS   REPLICAS   AGE\n";
    let row = "photos   Deployment/photos   3%/60%    1         8         2          12d\n";
    let scaled = "API Version:  keda.sh/v1alpha1\nKind:  ScaledObject\nSpec:\n  Scale Target Ref:\n    Name:  web\n";
    for (text, command) in [
        (format!("{heading}{row}"), "get hpa photos -o yaml"),
        (format!("{heading}{}", row.replace("3%/60%", "cpu: 3%/60%, memory: 55%/80%")), "get hpa photos -o yaml"),
        (format!("$ kubectl get hpa -A\nNAMESPACE   {heading}media       {row}"), "get hpa photos -n media -o yaml"),
        (row.to_owned(), "get hpa NAME -o yaml"),
        (
            "NAME   SCALETARGETKIND   SCALETARGETNAME   MIN\nweb  apps/v1.Deployment  web  1\n".to_owned(),
            "get scaledobject web",
        ),
        (format!("{NAME}{scaled}"), "get scaledobject tiles -n maps -o yaml"),
        (format!("$ kubectl describe scaledobject tiles\n{NAME}{scaled}"), "get scaledobject tiles -n maps -o yaml"),
    ] {
        let error = pasted(&text).refusal(&EXPLAIN);
        assert!(error.contains(command), "{text}\n{error}");
    }
}

#[test]
fn an_object_is_read_after_the_command_that_printed_it() {
    let yaml: String =
        cpu_hpa(1, 9, 50).as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
    for text in [format!("me@host:~$ kubectl get hpa web -o yaml\n{yaml}"), format!("```yaml\n{yaml}```\n")] {
        let question = [&EXPLAIN[..], &["--replicas", "2", "--metric", "cpu=100%"]].concat();
        assert_eq!(pasted(&text).ask(&question)["replicas"], 4, "{text}");
    }
}
