//! `hpasim trace --prometheus`, against servers on loopback that the tests start.

use crate::harness::{Sandbox, assert_near};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// 2025-03-14T00:00:00Z.
const START: u64 = 1_741_910_400;

/// Answers each request with a status line (and any headers) and a body, and keeps the requests.
pub(crate) struct Mock {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

/// Its head, and then its form with the escapes undone.
fn read_request(stream: &TcpStream) -> String {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut form = head[0].split([' ', '?']).nth(2).unwrap_or_default().to_owned();
    reader.take(length.unwrap_or(0)).read_to_string(&mut form).unwrap();
    format!("{}\n {}", head.join("\n"), percent_encoding::percent_decode_str(&form).decode_utf8_lossy())
}

impl Mock {
    pub(crate) fn start(answer: impl Fn(&str, usize) -> (String, String) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            for (number, stream) in listener.incoming().map(Result::unwrap).enumerate() {
                let request = read_request(&stream);
                let (status, body) = answer(&request, number);
                requests.lock().unwrap().push(request);
                let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close", body.len());
                // The client may hang up once it has seen the status.
                let _ = write!(&stream, "{head}\r\n\r\n{body}");
            }
        });
        mock
    }

    fn always(status: impl Into<String>, body: impl ToString) -> Self {
        let answer = (status.into(), body.to_string());
        Self::start(move |_, _| answer.clone())
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

pub(crate) fn matrix(result: Value) -> Value {
    json!({"status": "success", "data": {"resultType": "matrix", "result": result}})
}

/// The times that were asked for.
pub(crate) fn times(request: &str) -> impl Iterator<Item = u64> + use<> {
    let parameter =
        |name| request.split(['?', '&', ' ']).find_map(|part| part.strip_prefix(name)).unwrap().parse::<u64>().unwrap();
    (parameter("start=")..=parameter("end=")).step_by(parameter("step=") as usize)
}

/// Two pods with 1 and 2 requests a second, in a different order each time.
fn two_pods(request: &str, number: usize) -> (String, String) {
    let pod = |rate: usize| json!({"metric": {"pod": rate.to_string()}, "values": times(request).map(|time| json!([time, rate.to_string()])).collect::<Vec<_>>()});
    ("200 OK".into(), matrix(json!([pod(1 + number % 2), pod(2 - number % 2)])).to_string())
}

fn fetch<'a>(url: &'a str, end: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    let query = if more.contains(&"--query") { &[][..] } else { &["--query", "rate(x[1m])", "--column", "*"] };
    [&["trace", "--prometheus", url, "--start", "2025-03-14", "--end", end], query, more].concat()
}

const AN_HOUR: &str = "2025-03-14T01:00:00Z";
const THREE_DAYS: &str = "2025-03-17";

#[test]
fn a_long_range_comes_in_parts_that_are_joined_by_their_labels() {
    let mock = Mock::start(two_pods);
    let summary = Sandbox::new().ask(&fetch(&format!("{}/mimir/prometheus/", mock.url), THREE_DAYS, &[]));
    assert_eq!(
        json!([summary["samples"], summary["peak"], summary["mean"], summary["warnings"]]),
        json!([17_281, 3.0, 3.0, []])
    );
    let requests = mock.requests();
    assert!(requests.iter().all(|request| request.starts_with("GET /mimir/prometheus/api/v1/query_range?")));
    assert_eq!(requests.iter().map(|request| times(request).count()).collect::<Vec<_>>(), [10_000, 7281]);
}

#[test]
fn a_failed_part_fails_everything() {
    let mock = Mock::start(|request, number| match number {
        0 => two_pods(request, number),
        _ => ("422 Unprocessable".into(), json!({"errorType": "execution", "error": "too many samples"}).to_string()),
    });
    let sandbox = Sandbox::new();
    assert!(
        sandbox.refusal(&fetch(&mock.url, THREE_DAYS, &["-o", "out.csv"])).contains("422: execution: too many samples")
    );
    assert!(!sandbox.path("out.csv").exists());
}

#[test]
fn a_busy_server_is_asked_twice_more() {
    let recovers = Mock::start(|request, number| match number {
        0 => ("429 Slow down\r\nRetry-After: 0".into(), String::new()),
        1 => ("503 Unavailable\r\nRetry-After: 0".into(), String::new()),
        _ => two_pods(request, number),
    });
    assert_eq!(Sandbox::new().ask(&fetch(&recovers.url, AN_HOUR, &[]))["peak"], 3.0);

    let down = Mock::always("503 Unavailable\r\nRetry-After: 0", "<html><h1>No healthy upstream</h1></html>");
    assert!(Sandbox::new().refusal(&fetch(&down.url, AN_HOUR, &[])).contains("503: a web page"));
    assert_eq!(down.requests().len(), 3);
}

#[test]
fn only_the_given_address_is_contacted() {
    let elsewhere = Mock::start(two_pods);
    let redirects = Mock::always(format!("302 Found\r\nLocation: {}/login", elsewhere.url), "");
    let mut command = Sandbox::new().command(&fetch(&redirects.url, AN_HOUR, &[]));
    command.current_dir(".").envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &elsewhere.url)));
    let output = command.env_remove("no_proxy").env_remove("NO_PROXY").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("redirects are not followed"));
    assert_eq!((redirects.requests().len(), elsewhere.requests().len()), (1, 0));
}

#[test]
fn a_proxy_is_used_when_it_is_asked_for() {
    let (server, proxy) = (Mock::start(two_pods), Mock::always("502 Bad gateway", ""));
    Sandbox::new().refusal(&fetch(&server.url, AN_HOUR, &["--proxy", &proxy.url]));
    assert!(proxy.requests()[0].contains(server.url.trim_start_matches("http://")) && server.requests().is_empty());
}

#[test]
fn credentials_are_sent_and_never_shown() {
    let sandbox = Sandbox::new();
    for (login, auth, sent) in [
        ("", "Bearer s3cret", "Bearer s3cret"),
        ("", "s3cret", "Bearer s3cret"),
        ("", "me:s3cret", "Basic bWU6czNjcmV0"),
        ("me:s3cret@", "", "Basic bWU6czNjcmV0"),
    ] {
        let echoes = Mock::start(|request, _| ("401 Unauthorized".into(), request.to_owned()));
        let url = echoes.url.replace("://", &format!("://{login}"));
        let mut command = sandbox.command(&fetch(&url, AN_HOUR, &["--header", "X-Scope-OrgID: shop"]));
        let said = String::from_utf8(command.env("HPASIM_PROMETHEUS_AUTH", auth).output().unwrap().stderr).unwrap();
        let request = &echoes.requests()[0];
        assert!(
            request.contains(&format!("authorization: {sent}")) && request.contains("x-scope-orgid: shop"),
            "{request}"
        );
        assert!(said.contains("status 401") && !said.contains("s3cret") && !said.contains("bWU6"), "{said}");
    }
}

#[test]
fn remarks_gaps_and_a_shortened_range_are_reported() {
    let values = json!([[START + 1800, "1.5"], [START + 1815, "NaN"], [START + 1830, "2.5"]]);
    let mut answer = matrix(json!([{"metric": {}, "values": values}]));
    (answer["warnings"], answer["infos"]) = (json!(["partial response"]), json!(["not a counter"]));
    let summary = Sandbox::new().ask(&fetch(&Mock::always("200 OK", answer).url, AN_HOUR, &[]));
    assert_eq!(summary["gaps"], 1);
    for words in ["partial response", "not a counter", "only from 2025-03-14T00:30:00Z"] {
        assert!(summary["warnings"].to_string().contains(words), "{summary}");
    }
}

#[test]
fn answers_without_numbers_are_refused() {
    for (body, words) in [
        (matrix(json!([])).to_string(), "15 days"),
        (matrix(json!([{"metric": {}, "histograms": [[START, {}]]}])).to_string(), "histogram_count"),
        ("<title>Sign in</title>".to_owned(), "but no result: a web page"),
    ] {
        assert!(Sandbox::new().refusal(&fetch(&Mock::always("200 OK", body).url, AN_HOUR, &[])).contains(words));
    }
}

#[test]
fn named_queries_become_columns() {
    let mock = Mock::start(|request, number| {
        let values: Vec<_> =
            times(request).skip(number).map(|time| json!([time, (7 - number * 5).to_string()])).collect();
        ("200 OK".into(), matrix(json!([{"metric": {}, "values": values}])).to_string())
    });
    let queries = ["--query", "count=sum(rate(x{a=\"b\"}[1m]))", "--query", "replicas=max(y)", "-o", "-"];
    let csv = Sandbox::new().call(&fetch(&mock.url, "2025-03-14T00:00:15Z", &queries)).stdout;
    assert_eq!(csv, "time,count_per_second,replicas\n2025-03-14T00:00:00Z,7,\n2025-03-14T00:00:15Z,7,2\n");
}

#[cfg(not(feature = "https"))]
#[test]
fn a_build_without_tls_says_so() {
    let mock = Mock::start(two_pods);
    assert!(Sandbox::new().refusal(&fetch(&mock.url.replace("http", "https"), AN_HOUR, &[])).contains("has no TLS"));
}

pub(crate) struct Running(pub(crate) Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn command(sandbox: &Sandbox, line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(sandbox.path("")).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Serves the OpenMetrics in `samples.txt`.
pub(crate) fn start_prometheus(sandbox: &Sandbox, more_flags: &str) -> (Running, SocketAddr) {
    let fill = "promtool tsdb create-blocks-from openmetrics --max-block-duration=200h samples.txt data";
    assert!(command(sandbox.write("config.yml", "{}"), fill).status().is_ok_and(|status| status.success()), "{fill}");
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let flags = "--config.file=config.yml --storage.tsdb.path=data --storage.tsdb.retention.time=100y";
    let line = format!("prometheus {flags} {more_flags} --web.listen-address={address}");
    let server = Running(command(sandbox, &line).spawn().unwrap());
    let is_listening =
        |_| TcpStream::connect(address).inspect_err(|_| std::thread::sleep(Duration::from_millis(100))).is_ok();
    assert!((0..600).any(is_listening), "Prometheus did not start");
    (server, address)
}

/// Serves three days of a counter that rises by 2 a second, and restarts once, over TLS.
fn real_prometheus(sandbox: &Sandbox) -> (Running, String) {
    let samples: String =
        (0..=17_280).map(|at| format!("hits_total {} {}\n", at % 9000 * 30 + 30, START + at * 15)).collect();
    sandbox.write("samples.txt", format!("# TYPE hits counter\n{samples}# EOF\n"));
    sandbox.write("web.yml", "tls_server_config: {cert_file: cert.pem, key_file: key.pem}");
    let certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 1 -subj /CN=test \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    assert!(command(sandbox, certify).status().is_ok_and(|status| status.success()), "{certify}");
    let (server, address) = start_prometheus(sandbox, "--web.config.file=web.yml");
    (server, format!("https://{address}"))
}

#[test]
#[ignore = "needs prometheus, promtool and openssl; .ci/run provides them"]
fn a_real_prometheus_gives_more_points_than_it_allows_at_once() {
    let sandbox = Sandbox::new();
    let (_server, url) = real_prometheus(&sandbox);
    let trusting = |query| fetch(&url, THREE_DAYS, &["--query", query, "--ca-cert", "cert.pem"]);
    // It answers 503 until it has opened its data.
    assert!((0..10).any(|_| sandbox.call(&trusting("hits_total")).status == 0));

    let counter = sandbox.ask(&trusting("hits_total"));
    assert_eq!(
        json!([counter["samples"], counter["gaps"], counter["peak"], counter["mean"]]),
        json!([17_281, 0, 2.0, 2.0])
    );
    let rate = sandbox.ask(&trusting("sum(rate(hits_total[1m]))"));
    assert_eq!(json!([rate["samples"], rate["warnings"]]), json!([17_280, []]));
    assert_near(rate["mean"].as_f64().unwrap(), 2.0, 1e-3);

    assert!(sandbox.refusal(&trusting("sum(")).contains("400: bad_data"));
    assert!(sandbox.refusal(&fetch(&url, THREE_DAYS, &[])).contains("--ca-cert"));
}
