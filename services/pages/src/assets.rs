//! The pages' files, which are in the binary.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

pub const STYLE: &str = include_str!("../../../web/static/console.css");

const FILES: [(&str, &str, &str); 4] = [
    ("console.css", "text/css", STYLE),
    ("console.js", "text/javascript", include_str!("../../../web/static/console.js")),
    ("htmx.js", "text/javascript", include_str!("../../../web/static/vendor/htmx.min.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../../web/static/icon.svg")),
];

pub async fn serve(Path(name): Path<String>) -> Response {
    match FILES.into_iter().find(|(file, ..)| *file == name) {
        Some((_, kind, text)) => {
            ([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "max-age=300")], text)
                .into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
