//! Ages, as kubectl writes them.

/// With a second unit while the first is small.
pub fn age(seconds: i64) -> String {
    const MINUTE: (i64, char) = (60, 'm');
    const HOUR: (i64, char) = (3600, 'h');
    const DAY: (i64, char) = (24 * HOUR.0, 'd');
    const YEAR: (i64, char) = (365 * DAY.0, 'y');
    let scales = [
        (2 * MINUTE.0, (1, 's'), None),
        (10 * MINUTE.0, MINUTE, Some((1, 's'))),
        (3 * HOUR.0, MINUTE, None),
        (8 * HOUR.0, HOUR, Some(MINUTE)),
        (2 * DAY.0, HOUR, None),
        (8 * DAY.0, DAY, Some(HOUR)),
        (2 * YEAR.0, DAY, None),
        (8 * YEAR.0, YEAR, Some(DAY)),
    ];
    if seconds < -1 {
        return "<invalid>".into();
    }
    let (_, (size, unit), smaller) = scales.into_iter().find(|scale| seconds < scale.0).unwrap_or((0, YEAR, None));
    let rest = smaller.map(|(small, unit)| (seconds % size / small, unit)).filter(|(count, _)| *count > 0);
    format!("{}{unit}{}", seconds.max(0) / size, rest.map(|(count, unit)| format!("{count}{unit}")).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    #[test]
    fn ages_read_as_in_kubectl() {
        let ages = [-5, -1, 119, 121, 600, 10_860, 30_000, 180_000, 700_000, 63_158_400].map(super::age);
        assert_eq!(ages, ["<invalid>", "0s", "119s", "2m1s", "10m", "3h1m", "8h", "2d2h", "8d", "2y1d"]);
    }
}
