//! Charts as SVG.

use plotters::prelude::*;

use crate::error::{ApiError, Result};
use crate::time::Time;

const WIDTH: u32 = 960;
/// More lines or bars than this cannot be told apart, so only the largest are drawn.
const MAX_LINES: usize = 10;
const MAX_BARS: usize = 30;
const FONT: (&str, u32) = ("sans-serif", 14);
const COLOURS: [RGBColor; MAX_LINES] = [
    RGBColor(37, 99, 235),
    RGBColor(234, 88, 12),
    RGBColor(22, 163, 74),
    RGBColor(220, 38, 38),
    RGBColor(147, 51, 234),
    RGBColor(13, 148, 136),
    RGBColor(202, 138, 4),
    RGBColor(219, 39, 119),
    RGBColor(71, 85, 105),
    RGBColor(101, 163, 13),
];

/// A line's or a bar's name, and its values.
pub type Series = (String, Vec<f64>);

/// plotters escapes markup, but lets through the control characters that XML forbids.
fn label(text: &str) -> String {
    let plain: String =
        text.chars().map(|c| if c.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&c) { ' ' } else { c }).collect();
    if plain.chars().count() > 44 { plain.chars().take(43).chain(['…']).collect() } else { plain }
}

/// Keeps the `most` series with the highest `rank`. Returns the title, which says so, and the highest value.
fn largest(title: &str, series: &mut Vec<Series>, most: usize, rank: impl Fn(&Series) -> f64) -> (String, f64) {
    let count = series.len();
    if count > most {
        series.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        series.truncate(most);
    }
    let note = match count {
        0 => " (no data)".into(),
        _ if count > most => format!(" (the largest {most} of {count})"),
        _ => String::new(),
    };
    (format!("{}{note}", label(title)), series.iter().map(highest).fold(1.0, f64::max))
}

fn highest(series: &Series) -> f64 {
    series.1.iter().copied().fold(0.0, f64::max)
}

fn draw(
    height: u32,
    paint: impl FnOnce(&DrawingArea<SVGBackend, plotters::coord::Shift>) -> Result<(), Box<dyn std::error::Error>>,
) -> Result<String> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    area.fill(&WHITE).map_err(ApiError::internal)?;
    paint(&area).map_err(ApiError::internal)?;
    area.present().map_err(ApiError::internal)?;
    drop(area);
    Ok(svg)
}

/// Counts over time, with the gaps shaded.
pub fn lines(
    title: &str,
    steps: &[Time],
    mut series: Vec<Series>,
    gaps: &[(Option<Time>, Option<Time>)],
) -> Result<String> {
    let (title, peak) = largest(title, &mut series, MAX_LINES, highest);
    let seconds = |time: &Time| time.0 as f64 / 1e6;
    let (first, last) = (steps.first().map_or(0.0, seconds), steps.last().map_or(0.0, seconds));
    let (last, top) = (last.max(first + 1.0), (peak * 1.3).ceil());
    draw(480, |area| {
        let mut chart = ChartBuilder::on(area);
        chart.caption(&title, (FONT.0, 20)).margin(12).margin_right(56).x_label_area_size(32).y_label_area_size(56);
        let mut chart = chart.build_cartesian_2d(first..last, 0..top as u64)?;
        let when = |at: &f64| Time((at * 1e6) as i64).to_string()[..16].replace('T', " ");
        chart
            .configure_mesh()
            .max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(FONT)
            .x_labels(7)
            .x_label_formatter(&when)
            .draw()?;
        let shades = gaps.iter().map(|(since, until)| {
            let (since, until) =
                (since.as_ref().map_or(first, seconds).max(first), until.as_ref().map_or(last, seconds).min(last));
            Rectangle::new([(since, 0), (until, top as u64)], BLACK.mix(0.08).filled())
        });
        let shaded = chart.draw_series(shades)?;
        if !gaps.is_empty() {
            shaded
                .label("not observed")
                .legend(|(x, y)| Rectangle::new([(x, y - 5), (x + 16, y + 5)], BLACK.mix(0.15).filled()));
        }
        for ((name, counts), colour) in series.iter().zip(COLOURS) {
            let line = LineSeries::new(
                steps.iter().map(seconds).zip(counts.iter().map(|count| *count as u64)),
                colour.stroke_width(2),
            );
            chart
                .draw_series(line)?
                .label(label(name))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 16, y)], colour.stroke_width(2)));
        }
        Ok(chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .background_style(WHITE.mix(0.85))
            .label_font(FONT)
            .draw()?)
    })
}

/// Durations in seconds: for each row, a bar for each measure.
pub fn bars(title: &str, measures: &[&str], mut rows: Vec<Series>) -> Result<String> {
    let (title, peak) = largest(title, &mut rows, MAX_BARS, |row| row.1[0]);
    let units = [("days", 86_400.0), ("hours", 3600.0), ("minutes", 60.0)];
    let (unit, size) = units.into_iter().find(|(_, size)| peak >= size * 3.0).unwrap_or(("seconds", 1.0));
    let count = rows.len().max(1);
    let names = rows.iter().map(|(name, _)| label(name).chars().count()).max().unwrap_or_default();
    draw(130 + count as u32 * (14 + 12 * measures.len() as u32), |area| {
        let mut chart = ChartBuilder::on(area);
        chart.caption(&title, (FONT.0, 20)).margin(12).x_label_area_size(44).y_label_area_size(24 + 7 * names as u32);
        // The first row is at the top, and each is centred on a whole number.
        let mut chart = chart.build_cartesian_2d(0.0..peak / size * 1.35, (0.5 - count as f64)..0.5)?;
        let name = |at: &f64| {
            rows.get(-at.round() as usize)
                .filter(|_| (at - at.round()).abs() < 1e-6)
                .map(|(name, _)| label(name) + "\u{a0}\u{a0}")
                .unwrap_or_default()
        };
        let mut mesh = chart.configure_mesh();
        mesh.disable_y_mesh()
            .max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(FONT)
            .axis_desc_style(FONT);
        mesh.x_desc(unit)
            .y_labels(count + 1)
            .y_label_formatter(&name)
            .set_tick_mark_size(LabelAreaPosition::Left, 0)
            .draw()?;
        let thickness = 0.7 / measures.len() as f64;
        for (index, (measure, colour)) in measures.iter().zip(COLOURS).enumerate() {
            let bars = rows.iter().enumerate().map(|(row, (_, values))| {
                let top = 0.35 - row as f64 - thickness * index as f64;
                Rectangle::new([(0.0, top), (values[index] / size, top - thickness)], colour.filled())
            });
            let legend = move |(x, y)| Rectangle::new([(x, y - 5), (x + 16, y + 5)], colour.filled());
            chart.draw_series(bars)?.label(measure.trim_end_matches("Seconds")).legend(legend);
        }
        Ok(chart.configure_series_labels().position(SeriesLabelPosition::UpperRight).label_font(FONT).draw()?)
    })
}
