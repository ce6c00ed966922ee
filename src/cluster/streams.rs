//! Lists and watches, each read by a task of its own into a short queue, so that memory follows the page size.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use kube::core::Request;
use kube::core::params::{ListParams, VersionMatch, WatchParams};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::watch_progress::{Receipt, WatchProgress};
use super::{Cluster, ClusterError, DEADLINE, JSON};

/// Pages are sized to about this, whatever the objects' size.
const PAGE_BYTES: usize = 4 << 20;
const LIST_TIMEOUT: Duration = Duration::from_secs(40);
/// The server ends each watch after this, so one that is silent for longer has a dead connection.
const WATCH_SECONDS: u32 = 25;
/// A watch that is refused says so at once, inside a reply of 200. One that is silent this long was accepted.
const SETTLING: Duration = Duration::from_millis(250);

/// Dropping it ends the task and its request.
pub struct Queue<T> {
    pub items: mpsc::Receiver<T>,
    _task: AbortOnDropHandle<()>,
}

impl<T: Send + 'static> Queue<T> {
    pub(super) fn poll_next(&mut self, context: &mut Context) -> Poll<Option<T>> {
        self.items.poll_recv(context)
    }

    pub(super) fn filled_by<F: Future<Output = ()> + Send + 'static>(
        capacity: usize,
        fill: impl FnOnce(mpsc::Sender<T>) -> F,
    ) -> Self {
        let (sender, items) = mpsc::channel(capacity);
        Self { items, _task: AbortOnDropHandle::new(tokio::spawn(fill(sender))) }
    }
}

pub struct ListPage {
    pub items: Vec<Box<RawValue>>,
    pub version: String,
    pub is_last: bool,
}

pub enum Signal {
    Event(WatchEvent),
    /// Nothing has happened up to this version.
    Bookmark(String),
    /// The watch is open, and has delivered all there is.
    Quiet,
    /// The server has ended the watch in good order.
    Ended,
    Failed(ClusterError),
}

pub struct WatchEvent {
    pub deleted: bool,
    pub object: Box<RawValue>,
    pub version: String,
    /// Where the watch resumes after this event. For a watch of one path that is `version`.
    pub resume_from: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Versioned {
    resource_version: String,
    #[serde(rename = "continue")]
    next: Option<String>,
}

/// Says where JSON is broken without quoting it, as serde's own messages do.
fn malformed(error: &serde_json::Error) -> ClusterError {
    ClusterError::Malformed(format!(
        "it is not the JSON of a list or watch event (line {}, column {})",
        error.line(),
        error.column()
    ))
}

/// The first page is asked for at the list's version, if it has one. Later pages have that in their token.
fn page_params(limit: usize, next: Option<&str>, at: Option<&str>) -> ListParams {
    let params = ListParams::default().limit(limit as u32);
    match (next, at) {
        (Some(next), _) => params.continue_token(next),
        (None, Some(at)) => params.at(at).matching(VersionMatch::Exact),
        (None, None) => params,
    }
}

impl Cluster {
    /// Lists a resource: as it is, or as it was `at` a resource version. The last item is the last page or an error.
    pub fn list(
        self: &Arc<Self>,
        path: String,
        accept: Option<&'static str>,
        at: Option<String>,
    ) -> Queue<Result<ListPage, ClusterError>> {
        let (cluster, requests) = (self.clone(), Request::new(path));
        Queue::filled_by(1, |sender| async move {
            let (mut limit, mut next) = (100, None::<String>);
            while let Ok(room) = sender.reserve().await {
                let params = page_params(limit, next.as_deref(), at.as_deref());
                let reply = match requests.list(&params) {
                    Ok(request) => cluster.bytes(request, accept.unwrap_or(JSON), LIST_TIMEOUT).await,
                    Err(error) => Err(error.into()),
                };
                let page = reply.and_then(|bytes| {
                    let page;
                    (page, next) = read_page(&bytes)?;
                    limit = (PAGE_BYTES * page.items.len() / bytes.len()).clamp(10, 1000);
                    Ok(page)
                });
                let more = page.as_ref().is_ok_and(|page| !page.is_last);
                room.send(page);
                if !more {
                    return;
                }
            }
        })
    }

    /// One watch request. Its last signal is `Ended` or `Failed`.
    pub fn watch(self: &Arc<Self>, path: &str, version: &str) -> Queue<(Receipt, Signal)> {
        let (cluster, path, version) = (self.clone(), path.to_owned(), version.to_owned());
        Queue::filled_by(128, |sender| async move {
            let mut progress = WatchProgress::new();
            let last = cluster
                .read_watch(&path, &version, &sender, &mut progress)
                .await
                .map_or_else(Signal::Failed, |()| Signal::Ended);
            sender.send((progress.receipt(), last)).await.ok();
        })
    }

    async fn read_watch(
        &self,
        path: &str,
        version: &str,
        sender: &mpsc::Sender<(Receipt, Signal)>,
        progress: &mut WatchProgress,
    ) -> Result<(), ClusterError> {
        let request = Request::new(path).watch(&WatchParams::default().timeout(WATCH_SECONDS), version)?;
        let mut reply = self.send(request, JSON, DEADLINE).await?;
        let (mut pending, mut accepted, mut is_empty, opened) = (Vec::new(), false, true, Instant::now());
        loop {
            let mut chunk = std::pin::pin!(self.chunk(&mut reply, Duration::from_secs(u64::from(WATCH_SECONDS) + 8)));
            let chunk: Option<Bytes> = loop {
                let asked = Instant::now();
                let answer = tokio::time::timeout(SETTLING, &mut chunk).await;
                let has_caught_up = progress.waited(asked, answer.is_ok());
                match answer {
                    Ok(chunk) => break chunk?,
                    Err(_) if has_caught_up || !accepted => _ = sender.send((progress.receipt(), Signal::Quiet)).await,
                    Err(_) => {}
                }
                accepted = true;
            };
            let Some(chunk) = chunk else {
                // A server that sends no bookmarks confirms a quiet kind only by letting its watch run out.
                if is_empty && opened.elapsed() > Duration::from_secs(u64::from(WATCH_SECONDS) / 2) {
                    progress.ended_empty(opened);
                }
                return match (accepted, pending.is_empty()) {
                    (true, true) => Ok(()),
                    (true, false) => Err(ClusterError::Unreachable("the watch broke off inside an event".into())),
                    (false, _) => Err(ClusterError::Refused {
                        status: StatusCode::NO_CONTENT,
                        message: "the watch closed at once".into(),
                        retry_after: None,
                    }),
                };
            };
            is_empty = false;
            let searched = pending.len();
            pending.extend_from_slice(&chunk);
            let Some(end) = memchr::memrchr(b'\n', &pending[searched..]).map(|end| searched + end) else { continue };
            let mut events = serde_json::Deserializer::from_slice(&pending[..=end]).into_iter::<Envelope>();
            let signals = events.by_ref().take_while(|event| !event.as_ref().is_err_and(serde_json::Error::is_eof));
            let signals: Vec<_> = signals.map(|event| event.map_err(|error| malformed(&error))?.signal()).collect();
            let consumed = events.byte_offset();
            pending.drain(..consumed);
            pending.drain(..pending.len() - pending.trim_ascii_start().len());
            for signal in signals {
                sender.send((progress.receipt(), signal?)).await.ok();
                accepted = true;
            }
        }
    }
}

fn read_page(bytes: &[u8]) -> Result<(ListPage, Option<String>), ClusterError> {
    #[derive(Deserialize)]
    struct List {
        metadata: Versioned,
        items: Option<Vec<Box<RawValue>>>,
    }
    let List { metadata, items } = serde_json::from_slice(bytes).map_err(|error| malformed(&error))?;
    // Taking some other reply for an empty list would sweep the kind.
    if metadata.resource_version.is_empty() {
        return Err(ClusterError::Malformed("the list has no resourceVersion".into()));
    }
    let next = metadata.next.filter(|next| !next.is_empty());
    Ok((
        ListPage { items: items.unwrap_or_default(), version: metadata.resource_version, is_last: next.is_none() },
        next,
    ))
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "type")]
    event_type: String,
    object: Box<RawValue>,
}

impl Envelope {
    fn signal(self) -> Result<Signal, ClusterError> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Head {
            metadata: Versioned,
            code: serde_json::Value,
        }
        let Head { metadata: Versioned { resource_version: version, .. }, code } =
            serde_json::from_str(self.object.get()).unwrap_or_default();
        match self.event_type.as_str() {
            "ERROR" => {
                let status = code.as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
                Err(ClusterError::refusal(
                    status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
                    self.object.get().as_bytes(),
                    None,
                ))
            }
            "BOOKMARK" => Ok(Signal::Bookmark(version)),
            event_type => {
                let (deleted, resume_from) = (event_type == "DELETED", version.clone());
                Ok(Signal::Event(WatchEvent { deleted, object: self.object, version, resume_from }))
            }
        }
    }
}
