//! One plot over time, as inline SVG. It holds numbers from a record, and never its text.

use super::axis::{Axis, Unit};

const WIDTH: f64 = 460.0;
const HEIGHT: f64 = 150.0;
/// The edges of the area that the lines are drawn in.
const LEFT: f64 = 62.0;
const RIGHT: f64 = WIDTH - 22.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = HEIGHT - 22.0;

pub(super) struct Plot {
    pub(super) title: &'static str,
    pub(super) unit: Unit,
    /// The last moment, in milliseconds.
    pub(super) end: f64,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Line {
    pub(super) name: &'static str,
    /// Moments and values.
    pub(super) points: Vec<(f64, f64)>,
}

impl Plot {
    /// Nothing if no line has a point.
    pub(super) fn html(&self) -> Option<String> {
        let lines = || self.lines.iter().enumerate().filter(|(_, line)| !line.points.is_empty());
        let most = lines().flat_map(|(_, line)| &line.points).map(|point| point.1).reduce(f64::max)?;
        let (time, values) = (Axis::of_time(self.end), Axis::of_values(most, self.unit));
        let x = |moment: f64| LEFT + (RIGHT - LEFT) * moment / time.top;
        let y = |value: f64| BOTTOM - (BOTTOM - TOP) * (value / values.top).clamp(0.0, 1.0);

        let mut drawing = String::new();
        for (value, label) in &values.ticks {
            let (y, left) = (y(*value), LEFT - 6.0);
            drawing += &format!("<path class=\"rule\" d=\"M{LEFT} {y:.1}H{RIGHT}\"/>");
            drawing += &format!("<text class=\"value\" x=\"{left}\" y=\"{:.1}\">{label}</text>", y + 4.0);
        }
        for (moment, label) in &time.ticks {
            drawing += &format!("<path class=\"rule\" d=\"M{:.1} {BOTTOM}v4\"/>", x(*moment));
            drawing += &format!("<text x=\"{:.1}\" y=\"{}\">{label}</text>", x(*moment), HEIGHT - 5.0);
        }
        // The first line is drawn last, and so lies on top.
        for (place, line) in lines().rev() {
            let points: Vec<_> = line.points.iter().map(|it| format!("{:.1} {:.1}", x(it.0), y(it.1))).collect();
            // The last step has no length, and makes a dot of a single point.
            drawing += &format!("<path class=\"line l{place}\" d=\"M{}h0\"/>", points.join("L"));
        }
        let key = |(place, line): (usize, &Line)| {
            let stroke = format!("<path class=\"line l{place}\" d=\"M1 4H23\"/>");
            format!("<span><svg viewBox=\"0 0 24 8\" aria-hidden=\"true\">{stroke}</svg>{}</span>", line.name)
        };
        let keys: String = lines().filter(|_| self.lines.len() > 1).map(key).collect();
        Some(format!(
            "<figure><figcaption><b>{title}</b>{keys}</figcaption>\
             <svg viewBox=\"0 0 {WIDTH} {HEIGHT}\" role=\"img\" aria-label=\"{title}, over time\">{drawing}</svg></figure>\n",
            title = self.title
        ))
    }
}
