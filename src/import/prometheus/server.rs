//! Requests to the one address that the user gave: no redirect is followed, and no proxy is used unasked.

use crate::base::{Error, Notes, Origin, Result, text};
use base64::Engine;
use std::io::Read;
use std::path::Path;
use std::time::Duration;
use ureq::http::{HeaderName, HeaderValue, Uri, header};

const LARGEST_BODY: u64 = 512 << 20;
/// Prometheus itself gives up after two minutes, and says why.
const PATIENCE: Duration = Duration::from_secs(130);
const PATIENCE_TO_CONNECT: Duration = Duration::from_secs(10);
/// Before each retry, unless the server names a time.
const PAUSES: [u64; 2] = [1, 3];
const LONGEST_PAUSE: u64 = 30;
/// How Prometheus, Mimir, Thanos and VictoriaMetrics, and the proxies before them, refuse a query that needs too much.
const TOO_LARGE: [&str; 8] =
    ["too many", "exceed", "limit", "timed out", "timeout", "status 413", "status 504", "not enough memory"];
const CREDENTIALS: &str = "set HPASIM_PROMETHEUS_AUTH to `Bearer TOKEN` or `USER:PASSWORD`; \
    Mimir and Cortex also need `--header 'X-Scope-OrgID: TENANT'`";

/// Escapes can triple a query, and proxies commonly refuse a request line beyond 8 KiB.
const LONGEST_IN_URL: usize = 2500;

/// How to reach a server. It has no `Debug`, since it holds secrets.
pub(crate) struct Access<'a> {
    pub(crate) url: &'a str,
    /// Each `Name: value`.
    pub(crate) headers: &'a [String],
    /// An `Authorization` header's value, `user:password`, or a bare token.
    pub(crate) auth: Option<&'a str>,
    /// Certificates to trust instead of the public ones.
    pub(crate) ca_cert: Option<&'a Path>,
    pub(crate) proxy: Option<&'a str>,
}

pub(crate) struct Server {
    agent: ureq::Agent,
    endpoint: String,
    headers: Vec<(HeaderName, HeaderValue)>,
    /// The address without credentials or parameters.
    origin: Origin,
    /// What to blank out, should the server repeat it.
    secrets: Vec<String>,
    notes: Notes,
}

/// Whether the same query would fail again, while one for a shorter time may pass.
pub(crate) fn is_too_large(error: &Error) -> bool {
    let said = error.message().to_lowercase();
    let is_busy = said.contains("status 429") || said.starts_with("no answer: timeout: connect");
    !is_busy && TOO_LARGE.iter().any(|words| said.contains(words))
}

/// One failed request.
struct Failure {
    error: Error,
    /// The same request may pass later.
    may_pass: bool,
    /// In seconds, if the server names a time.
    retry_after: Option<u64>,
}

impl Server {
    pub(crate) fn new(access: &Access) -> Result<Self> {
        let bad_url = || {
            Origin::flag("--prometheus")
                .error("this is not an http or https address")
                .fix("write it like http://localhost:9090, and give a password in HPASIM_PROMETHEUS_AUTH")
        };
        let url: Uri = access.url.trim().parse().map_err(|_| bad_url())?;
        let scheme = url.scheme_str().filter(|scheme| ["http", "https"].contains(scheme)).ok_or_else(bad_url)?;
        let authority = url.authority().ok_or_else(bad_url)?.as_str();
        let (login, host) = authority.rsplit_once('@').map_or((None, authority), |(login, host)| (Some(login), host));
        // What cannot be a port may be the start of a password with a `/` in it.
        if url.port().is_none() && host.rsplit(']').next().is_some_and(|rest| rest.contains(':')) {
            return Err(bad_url());
        }
        let path = url.path().trim_end_matches('/');
        let prefix = ["/api/v1/query_range", "/api/v1/query", "/api/v1"].iter().find_map(|end| path.strip_suffix(end));
        let base = format!("{scheme}://{host}{}", prefix.unwrap_or(path));
        let origin = Origin::document(&base);
        if scheme == "https" && !cfg!(feature = "https") {
            return Err(no_tls().at(&origin));
        }

        let login = login.map(|login| percent_encoding::percent_decode_str(login).decode_utf8_lossy().into_owned());
        let auth =
            login.as_deref().map(basic).or(access.auth.map(str::trim).filter(|it| !it.is_empty()).map(authorization));
        let headers = headers(access.headers, auth.as_deref())?;
        let mut notes = Notes::default();
        let name = url.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = name == "localhost" || name.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
        if scheme == "http" && !is_local && headers.iter().any(|(name, _)| name == header::AUTHORIZATION) {
            notes.warn(format!("{origin}: the credentials travel unencrypted; use https"));
        }
        let header_secrets = headers.iter().filter_map(|(_, value)| value.to_str().ok()?.rsplit(' ').next());
        let passwords = login.as_deref().into_iter().chain(access.auth).filter_map(|it| Some(it.split_once(':')?.1));
        let parameters =
            url.query().into_iter().flat_map(|query| query.split('&')).filter_map(|it| Some(it.split_once('=')?.1));
        let secrets =
            header_secrets.chain(passwords).chain(parameters).filter(|it| it.len() > 3).map(Into::into).collect();
        let parameters = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let endpoint = format!("{base}/api/v1/query_range{parameters}");
        Ok(Self { agent: agent(access)?, endpoint, headers, origin, secrets, notes })
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The address and the tenant, which together say whose data it gives.
    pub(crate) fn identity(&self) -> String {
        let tenant = self.headers.iter().find(|(name, _)| name == "x-scope-orgid").and_then(|(_, it)| it.to_str().ok());
        format!("{} {}", self.origin, tenant.unwrap_or_default())
    }

    pub(crate) fn notes(&self) -> &Notes {
        &self.notes
    }

    pub(super) fn redact(&self, message: &str) -> String {
        self.secrets.iter().fold(message.to_owned(), |message, secret| message.replace(secret, "***"))
    }

    /// The error at this server, with nothing secret in it.
    pub(super) fn without_secrets(&self, error: &Error) -> Error {
        self.origin.error(self.redact(error.message())).fix(error.remedy().unwrap_or("try again"))
    }

    fn send(&self, parameters: &[(&str, &str)]) -> std::result::Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        let (pairs, headers) = (parameters.iter().copied(), self.headers.iter());
        if parameters.iter().all(|(_, value)| value.len() <= LONGEST_IN_URL) {
            let request = self.agent.get(&self.endpoint).query_pairs(pairs);
            return headers.fold(request, |request, (name, value)| request.header(name, value)).call();
        }
        let request = self.agent.post(&self.endpoint);
        headers.fold(request, |request, (name, value)| request.header(name, value)).send_form(pairs)
    }

    /// The body of a successful answer.
    pub(super) fn query_range(&self, parameters: &[(&str, &str)]) -> Result<String> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let failure = match self.ask_once(parameters) {
                Ok(body) => return Ok(body),
                Err(failure) => failure,
            };
            let Some(pause) = pauses.next().filter(|_| failure.may_pass && !is_too_large(&failure.error)) else {
                return Err(failure.error);
            };
            std::thread::sleep(Duration::from_secs(failure.retry_after.unwrap_or(pause).min(LONGEST_PAUSE)));
        }
    }

    fn ask_once(&self, parameters: &[(&str, &str)]) -> std::result::Result<String, Failure> {
        let broken = |cause: ureq::Error| {
            use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
            let was_cut = matches!(&cause, ureq::Error::Io(it)
                if matches!(it.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof));
            Failure { error: self.unreachable(&cause), may_pass: was_cut, retry_after: None }
        };
        let mut response = self.send(parameters).map_err(broken)?;
        let status = response.status().as_u16();
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (location, retry_after) = (header(header::LOCATION), header(header::RETRY_AFTER));
        let mut body = Vec::new();
        let read = response.body_mut().as_reader().take(LARGEST_BODY + 1).read_to_end(&mut body);
        if read.map_err(|cause| broken(cause.into()))? as u64 > LARGEST_BODY {
            let error = self.origin.error("its answer is larger than the limit of 512 MiB");
            return Err(Failure {
                error: error.fix("put `sum(...)` around the query"),
                may_pass: false,
                retry_after: None,
            });
        }
        let body = String::from_utf8(body).unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        if status == 200 && body.trim_start().starts_with('{') && body.contains("\"resultType\"") {
            return Ok(body);
        }
        Err(Failure {
            error: self.refusal(status, &body, location.as_deref()),
            may_pass: matches!(status, 429 | 500 | 502 | 503),
            retry_after: retry_after.and_then(|seconds| seconds.parse().ok()),
        })
    }

    fn refusal(&self, status: u16, body: &str, location: Option<&str>) -> Error {
        let json = serde_json::from_str::<serde_json::Value>(body).unwrap_or_default();
        let fields: Vec<_> = ["errorType", "error", "message"].iter().filter_map(|key| json[key].as_str()).collect();
        let said = match location.and_then(|location| location.split(['?', '#']).next()?.rsplit('@').next()) {
            Some(location) => format!("a redirect to {location}"),
            None if body.trim_start().starts_with('<') => "a web page, as a proxy or a login sends".to_owned(),
            None if fields.is_empty() => body.split_whitespace().take(100).collect::<Vec<_>>().join(" "),
            None => fields.join(": "),
        };
        let said: String = self.redact(&said).chars().take(400).collect();
        let remedy = match status {
            300..400 => "redirects are not followed: give the final address; if it is a login page, give credentials",
            401 | 403 => CREDENTIALS,
            400 | 422 => {
                "check the query in Prometheus's own page; if it loads too much, sum it or give a longer `--step`"
            }
            429 | 500.. => "try again later, or ask for less",
            _ => "give the address under which /api/v1 lies, such as http://mimir:8080/prometheus",
        };
        let what = if status == 200 { " but no result" } else { "" };
        self.origin.error(format!("it answered with status {status}{what}: {}", text::printable(&said))).fix(remedy)
    }

    fn unreachable(&self, cause: &ureq::Error) -> Error {
        let said = self.redact(&cause.to_string());
        self.origin.error(format!("no answer: {said}")).fix(match cause {
            _ if said.contains("certificate") => "give the certificate of the server's authority with `--ca-cert FILE`",
            ureq::Error::Timeout(_) => "check the address; if the query is slow, sum it or give a longer `--step`",
            _ => "check the address and its scheme; for a server in a cluster, `kubectl port-forward` must be running",
        })
    }
}

fn basic(login: &str) -> String {
    format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(login))
}

fn authorization(auth: &str) -> String {
    match auth.split_once(' ') {
        Some((scheme, _)) if !scheme.contains(':') => auth.to_owned(),
        _ if auth.contains(':') => basic(auth),
        _ => format!("Bearer {auth}"),
    }
}

/// The errors do not quote what was given: it may be a secret.
fn headers(given: &[String], auth: Option<&str>) -> Result<Vec<(HeaderName, HeaderValue)>> {
    let parse = |line: &String| {
        let (name, value) = line.split_once(':')?;
        Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
    };
    let mut headers: Vec<(HeaderName, HeaderValue)> =
        given.iter().map(parse).collect::<Option<_>>().ok_or_else(|| {
            Origin::flag("--header").error("this is not a header").fix("write it like 'X-Scope-OrgID: team-a'")
        })?;
    if let Some(auth) = auth.filter(|_| headers.iter().all(|(name, _)| name != header::AUTHORIZATION)) {
        let refusal =
            |_| Origin::flag("HPASIM_PROMETHEUS_AUTH").error("it cannot be sent as a header").fix(CREDENTIALS);
        headers.push((header::AUTHORIZATION, auth.parse().map_err(refusal)?));
    }
    Ok(headers)
}

fn agent(access: &Access) -> Result<ureq::Agent> {
    let proxy = access.proxy.map(ureq::Proxy::new).transpose().ok();
    let proxy = proxy.filter(|proxy| proxy.as_ref().is_none_or(|it| it.protocol() == ureq::ProxyProtocol::Http));
    let proxy = proxy.ok_or_else(|| {
        Origin::flag("--proxy").error("this is not an HTTP proxy").fix("write it like http://proxy:3128")
    })?;
    let config = ureq::Agent::config_builder()
        .proxy(proxy)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_connect(Some(PATIENCE_TO_CONNECT))
        .timeout_global(Some(PATIENCE))
        .user_agent(concat!("hpasim/", env!("CARGO_PKG_VERSION")));
    Ok(match access.ca_cert {
        None => config.build().new_agent(),
        #[cfg(feature = "https")]
        Some(path) => config.tls_config(trusting(path)?).build().new_agent(),
        #[cfg(not(feature = "https"))]
        Some(_) => return Err(no_tls()),
    })
}

#[cfg(feature = "https")]
fn trusting(path: &Path) -> Result<ureq::tls::TlsConfig> {
    use crate::import::{SizeLimit, text_file};
    use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
    let pem = text_file::read(path, &SizeLimit::DOCUMENT)?;
    let certificates: Vec<_> = parse_pem(pem.text.as_bytes())
        .filter_map(|item| if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None })
        .collect();
    if certificates.is_empty() {
        return Err(pem.origin.error("it holds no certificate").fix("give a PEM file with `BEGIN CERTIFICATE` in it"));
    }
    Ok(TlsConfig::builder().root_certs(RootCerts::new_with_certs(&certificates)).build())
}

fn no_tls() -> Error {
    Error::new("this build of hpasim has no TLS")
        .fix("build it with the `https` feature, or reach the server over http through `kubectl port-forward`")
}
