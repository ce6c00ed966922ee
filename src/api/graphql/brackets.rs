//! The guard that stands before the GraphQL parser.

/// The deepest nesting of brackets outside strings and comments. Parsers recurse, so this is asked first.
pub fn bracket_depth(text: &str) -> usize {
    let (mut rest, mut depth, mut deepest) = (text.as_bytes(), 0_usize, 0);
    let skip = |mut rest: &'_ [u8], is_end: &dyn Fn(&[u8]) -> Option<usize>, escape: &[u8], escaped: usize| {
        let length = rest.len();
        while !rest.is_empty() {
            if let Some(end) = is_end(rest) {
                return length - rest.len() + end;
            }
            rest = rest.get(if rest.starts_with(escape) { escaped } else { 1 }..).unwrap_or_default();
        }
        length
    };
    let line_end = |rest: &[u8]| matches!(rest[0], b'\n' | b'\r').then_some(1);
    while let Some((&byte, after)) = rest.split_first() {
        rest = match byte {
            b'"' if after.starts_with(b"\"\"") => {
                &after[2 + skip(&after[2..], &|rest| rest.starts_with(b"\"\"\"").then_some(3), b"\\\"\"\"", 4)..]
            }
            b'"' => &after[skip(after, &|rest| (rest[0] == b'"').then_some(1), b"\\", 2)..],
            b'#' => &after[skip(after, &line_end, b"#", 1)..],
            _ => after,
        };
        match byte {
            b'{' | b'[' | b'(' => depth += 1,
            b'}' | b']' | b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::bracket_depth;

    #[test]
    fn brackets_in_strings_and_comments_do_not_count() {
        assert_eq!(bracket_depth("{ a(b: [1]) { c } }"), 3);
        assert_eq!(bracket_depth(r#"{ a(b: "[[\"[[", c: """ [[ \""" " [[ """) } # [[[["#), 2);
        // The lexer lets a string start with a line break.
        assert_eq!(bracket_depth("\"\n[\" [[[ \"\"\""), 3);
    }
}
