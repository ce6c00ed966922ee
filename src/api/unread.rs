//! A request's body that no handler has read, as after a refusal.
//!
//! hyper closes such a connection after the reply without saying so, and the client's next request on it fails.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use http::{HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use tower::ServiceExt;

/// How long a reply waits for a body that is of no use to it.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Routes a request, and then either drops an unread body of up to `limit` bytes or says that the connection ends.
pub async fn route(router: Router, request: Request, limit: usize) -> Response {
    if request.body().is_end_stream() {
        let Ok(response) = router.oneshot(request).await;
        return response;
    }
    let awaits_consent = request.headers().contains_key(header::EXPECT);
    let (parts, body) = request.into_parts();
    let untouched = Arc::new(Mutex::new(Some(body)));
    let take = move || untouched.lock().ok()?.take();
    let on_first_read = stream::iter([take.clone()]).flat_map(|take| take().unwrap_or_default().into_data_stream());
    let Ok(mut response) = router.oneshot(Request::from_parts(parts, Body::from_stream(on_first_read))).await;
    let goes_on = match take() {
        Some(body) => !awaits_consent && tokio::time::timeout(TIMEOUT, discard(body, limit)).await == Ok(true),
        // These break off in the middle of a body.
        None => ![StatusCode::REQUEST_TIMEOUT, StatusCode::PAYLOAD_TOO_LARGE].contains(&response.status()),
    };
    if !goes_on {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// Whether the body came to its end within the limit.
async fn discard(body: Body, limit: usize) -> bool {
    Limited::new(body, limit).into_data_stream().all(|chunk| std::future::ready(chunk.is_ok())).await
}
