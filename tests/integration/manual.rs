//! The manual's commands work, and its links lead somewhere.

use crate::harness::{Sandbox, cpu_hpa, project_file};
use std::path::{Path, PathBuf};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(project_file("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([project_file("README.md").into()])
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

/// The commands of a page's `sh` blocks, in order.
fn commands(page: &str) -> Vec<String> {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap().replace("\\\n", " "));
    let lines = blocks.flat_map(|block| block.lines().map(str::to_owned).collect::<Vec<_>>());
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

#[test]
#[cfg(unix)]
fn every_command_in_a_shell_block_works() {
    let binaries = Path::new(env!("CARGO_BIN_EXE_hpasim")).parent().unwrap().display();
    let search_path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let mut tried = 0;
    for (path, page) in pages() {
        let sandbox = Sandbox::new();
        for folder in ["scenarios", "tests"] {
            std::os::unix::fs::symlink(project_file(folder), sandbox.path(folder)).unwrap();
        }
        for command in commands(&page) {
            let done = std::process::Command::new("sh")
                .args(["-c", &command])
                .env("PATH", &search_path)
                .current_dir(sandbox.path(""))
                .output()
                .unwrap();
            // A command that is shown finding a fault says so.
            let expected = i32::from(command.ends_with("# exits with 1"));
            assert_eq!(
                done.status.code(),
                Some(expected),
                "{path:?}: {command}\n{}",
                String::from_utf8_lossy(&done.stderr)
            );
            tried += 1;
        }
    }
    assert!(tried >= 20);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for (path, page) in pages() {
        let links = page.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{path:?} links to {link}");
            let slug = |heading: &str| {
                heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', ',', ':'], "")
            };
            let has_heading = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(anchor.is_empty() || has_heading(), "{path:?} links to {link}");
        }
    }
}

#[test]
fn the_example_of_a_scenario_runs() {
    let page = std::fs::read_to_string(project_file("docs/scenarios.md")).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("example.yaml", page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap());
    sandbox.write("k8s/web.json", cpu_hpa(2, 60, 50).to_string());
    sandbox.write(
        "traffic.csv",
        format!("time,rps\n{}", (0..96).map(|hour| format!("{},50\n", hour * 3600)).collect::<String>()),
    );
    assert_eq!(sandbox.ask(&["run", "example.yaml", "--write", "none"])["durationSeconds"], 7200.0);
}
