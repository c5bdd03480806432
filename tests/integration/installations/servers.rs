//! Real servers on loopback, filled from the OpenMetrics in `samples.txt`.

use crate::harness::Sandbox;
use crate::prometheus::Running;
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Server {
    Prometheus,
    Prometheus3,
    VictoriaMetrics,
}

fn command(sandbox: &Sandbox, line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(sandbox.path("")).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

impl Server {
    /// With its address.
    pub(crate) fn start(self, sandbox: &Sandbox) -> (Running, String) {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let line = if self == Self::VictoriaMetrics {
            format!("victoria-metrics -storageDataPath=victoria -retentionPeriod=100y -httpListenAddr={address}")
        } else {
            let fill = "promtool tsdb create-blocks-from openmetrics --max-block-duration=5000h samples.txt data";
            assert!(sandbox.path("data").exists() || command(sandbox, fill).status().unwrap().success(), "{fill}");
            let program = if self == Self::Prometheus3 { "prometheus3" } else { "prometheus" };
            let storage = "--storage.tsdb.path=data --storage.tsdb.retention.time=100y";
            format!("{program} --config.file=/dev/null {storage} --web.listen-address={address}")
        };
        let (running, url) = (Running(command(sandbox, &line).spawn().expect(&line)), format!("http://{address}"));
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let is_ready = |_| {
            std::thread::sleep(Duration::from_millis(100));
            agent.get(format!("{url}/-/ready")).call().is_ok()
        };
        assert!((0..1200).any(is_ready), "{self:?} did not start");
        if self == Self::VictoriaMetrics {
            let samples = std::fs::File::open(sandbox.path("samples.txt")).unwrap();
            agent.post(format!("{url}/api/v1/import/prometheus")).send(samples).unwrap();
            agent.get(format!("{url}/internal/force_flush")).call().unwrap();
        }
        (running, url)
    }
}
