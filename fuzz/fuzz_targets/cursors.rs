//! Cursors and ids read back as written, and serve no other purpose.
#![no_main]

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use fleetgraph::parsers::Time;
use fleetgraph::parsers::cursor::{ChangeCursor, Keys, ObjectId, PageCursors};

/// The checksum is no secret, so any content can arrive with a good one.
fn with_checksum(purpose: &str, content: &str) -> String {
    let sum = blake3::hash(format!("{purpose}{content}").as_bytes());
    URL_SAFE_NO_PAD.encode([content.as_bytes(), &sum.as_bytes()[..4]].concat())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let pages = PageCursors::named("list".into());
    let keys = vec![Some(text.to_owned()), None];
    assert_eq!(pages.write(&keys), with_checksum("page list", &serde_json::to_string(&keys).unwrap()));
    assert_eq!(pages.read(&pages.write(&keys)), Ok(keys));

    let signed = ["page list", "change", "live", "past"].map(|purpose| with_checksum(purpose, text));
    for token in signed.iter().map(String::as_str).chain([text]) {
        let (page, change, id) = (pages.read::<Keys>(token), ChangeCursor::read(token), ObjectId::read(token));
        assert!(u8::from(page.is_ok()) + u8::from(change.is_ok()) + u8::from(id.is_ok()) <= 1);
        if let Ok(cursor) = change {
            assert_eq!(ChangeCursor::read(&cursor.write()), Ok(cursor));
        }
        if let Ok(ObjectId::Past { at, .. }) = id {
            assert!((Time::EARLIEST..=Time::LATEST).contains(&at));
        }
        if let Ok(id) = id {
            assert_eq!(ObjectId::read(&id.write()), Ok(id));
        }
    }
});
