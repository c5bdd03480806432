//! The server: loopback only, behind a token, and for no other page than its own.

use super::session::{Question, Session};
use crate::base::{Error, Origin, Result};
use crate::render::html::{STYLE, VIEWER, palette};
use oxhttp::model::{Body, Method, Request, Response, StatusCode, header};
use oxhttp::{ListeningServer, Server};
use serde_json::json;
use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

const PAGE: &str = include_str!("page/serve.html");
const OWN_STYLE: &str = include_str!("page/serve.css");
const SCRIPT: &str = concat!(
    include_str!("page/api.js"),
    include_str!("page/controls.js"),
    include_str!("page/results.js"),
    include_str!("page/serve.js")
);
const RESUME_PAGE: &str = include_str!("page/resume.html");
const RESUME_SCRIPT: &str = include_str!("page/resume.js");
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";
const LARGEST_QUESTION: u64 = 1 << 16;
/// Connections have no limit in number, since idle ones would use that up. They are closed after this time instead.
const IDLE_TIME: Duration = Duration::from_secs(120);
/// A server that is started again on the same port can tell a reloaded page how to go on.
const USUAL_PORT: u16 = 4720;

pub(crate) struct Serving {
    /// With the token in it.
    pub(crate) address: String,
    server: ListeningServer,
}

impl Serving {
    pub(crate) fn wait(self) -> Result<()> {
        self.server.join().map_err(|cause| Error::new(format!("the server stopped: {cause}")))
    }
}

struct Site {
    session: Session,
    port: u16,
    /// The token, between slashes.
    root: String,
}

pub(super) fn listen(session: Session, wanted: Option<u16>) -> Result<Serving> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let wanted = wanted.unwrap_or_else(|| if bind(USUAL_PORT).is_ok() { USUAL_PORT } else { 0 });
    let taken = |cause| {
        Origin::flag("--port")
            .error(format!("cannot listen on port {wanted}: {cause}"))
            .fix("give another, or 0 for any")
    };
    // The server does not tell which port it got, so one is found for it.
    let port = bind(wanted).and_then(|it| it.local_addr()).map_err(taken)?.port();
    let mut token = [0; 16];
    getrandom::fill(&mut token).map_err(|cause| Error::new(format!("cannot draw a token: {cause}")))?;
    let site = Site { session, port, root: format!("/{:032x}/", u128::from_le_bytes(token)) };
    let address = format!("http://127.0.0.1:{port}{}", site.root);
    let server = Server::new(move |request| site.respond(request)).with_global_timeout(IDLE_TIME);
    Ok(Serving { address, server: server.bind((Ipv4Addr::LOCALHOST, port)).spawn().map_err(taken)? })
}

impl Site {
    /// Another site can make a browser send a request here, even under a name of its own that leads to loopback.
    fn is_own(&self, request: &Request<Body>) -> bool {
        let is_here = |name, scheme: &str| {
            let given = request.headers().get(name)?;
            Some(["127.0.0.1", "localhost"].iter().any(|host| *given == format!("{scheme}{host}:{}", self.port)))
        };
        is_here(header::HOST, "") == Some(true) && is_here(header::ORIGIN, "http://") != Some(false)
    }

    fn respond(&self, request: &mut Request<Body>) -> Response<Body> {
        if !self.is_own(request) {
            return response(StatusCode::FORBIDDEN, "text/plain", "Open the address that was printed.".to_owned());
        }
        let name = match request.uri().path() {
            "/resume.js" => return response(StatusCode::OK, "text/javascript", RESUME_SCRIPT.to_owned()),
            "/page.css" => return response(StatusCode::OK, "text/css", palette() + STYLE + OWN_STYLE),
            path => match path.strip_prefix(&self.root) {
                Some(name) => name.to_owned(),
                None => return response(StatusCode::FORBIDDEN, "text/html", RESUME_PAGE.to_owned()),
            },
        };
        let found = match (request.method().clone(), name.as_str()) {
            (Method::GET, "") => Some(("text/html", Ok(PAGE.to_owned()))),
            (Method::GET, "page.js") => Some(("text/javascript", Ok([VIEWER, SCRIPT].concat()))),
            (Method::POST, name) => {
                match serde_json::from_reader::<_, Question>(request.body_mut().take(LARGEST_QUESTION)) {
                    Ok(question) => self.session.answer(name, &question).map(|answer| ("application/json", answer)),
                    Err(cause) => Some((
                        "",
                        Err(Error::new(format!("the page's settings cannot be read: {cause}")).fix("press Reset all")),
                    )),
                }
            }
            _ => None,
        };
        match found {
            Some((kind, Ok(body))) => response(StatusCode::OK, kind, body),
            // A value that a cluster would refuse is an answer like any other.
            Some((_, Err(error))) => {
                let control = error.origin().filter(|it| it.is_flag()).map(|it| it.name());
                let refusal =
                    json!({"refusal": {"message": error.message(), "fix": error.remedy(), "control": control}});
                response(StatusCode::OK, "application/json", refusal.to_string())
            }
            None => response(StatusCode::NOT_FOUND, "text/plain", "There is no such page.".to_owned()),
        }
    }
}

fn response(status: StatusCode, kind: &str, body: String) -> Response<Body> {
    let response = Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))
        .header(header::CONTENT_SECURITY_POLICY, POLICY)
        .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(header::REFERRER_POLICY, "same-origin")
        // A browser that kept the connection could take the error at its timeout for an answer.
        .header(header::CONNECTION, "close")
        .header(header::CACHE_CONTROL, "no-store");
    response.body(Body::from(body)).expect("the headers are constants")
}
