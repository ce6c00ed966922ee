//! What `search` looks for.

use itertools::Itertools;

use super::filter::Filter;

const MAC_DIGITS: usize = 12;
/// Fewer would be found in too many addresses.
const FEWEST_DIGITS: usize = 6;

pub fn filter(text: &str) -> Filter {
    let text = text.trim().to_lowercase();
    let spellings = mac_spellings(&text).into_iter().filter(|spelling| *spelling != text).collect_vec();
    match (text.is_empty(), spellings.is_empty()) {
        (true, _) => Filter::default(),
        (_, true) => Filter::Search(text),
        _ => Filter::Any(spellings.into_iter().chain([text]).map(Filter::Search).collect()),
    }
}

/// If it can be a MAC address or some of its bytes, the ways in which objects write those.
fn mac_spellings(text: &str) -> Vec<String> {
    let groups = text.split([':', '-', '.', ' ']).collect_vec();
    let digits = groups.concat();
    let has_whole_bytes = groups.iter().all(|group| !group.is_empty() && group.len() % 2 == 0);
    let is_mac = has_whole_bytes
        && (FEWEST_DIGITS..=MAC_DIGITS).contains(&digits.len())
        && digits.chars().all(|digit| digit.is_ascii_hexdigit());
    let may_be_ip = text.contains('.') && groups.len() <= 4 && groups.iter().all(|group| group.len() == 2);
    if !is_mac || may_be_ip {
        return Vec::new();
    }
    let bytes = || (0..digits.len()).step_by(2).map(|start| &digits[start..start + 2]);
    vec![bytes().join(":"), bytes().join("-")]
}

#[cfg(test)]
mod tests {
    use super::mac_spellings;

    #[test]
    fn only_what_can_be_a_mac_address_is_spelt_anew() {
        for text in ["52:54:00:ab:cd:ef", "52-54-00-ab-cd-ef", "5254.00ab.cdef", "525400abcdef", "525400-abcdef"] {
            assert_eq!(mac_spellings(text), ["52:54:00:ab:cd:ef", "52-54-00-ab-cd-ef"], "{text}");
        }
        assert_eq!(mac_spellings("ab cd ef")[0], "ab:cd:ef");
        for text in ["10.20.30.40", "10.20.30", "abcd", "node-01", "525400abcdef01", "ab::cd:ef", "ééé"] {
            assert!(mac_spellings(text).is_empty(), "{text}");
        }
    }
}
