//! One plot over time, as inline SVG. It holds numbers from a record, and never its text.

use maud::{Markup, html};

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
    pub(super) fn html(&self) -> Option<Markup> {
        let lines = || self.lines.iter().enumerate().filter(|(_, line)| !line.points.is_empty());
        let most = lines().flat_map(|(_, line)| &line.points).map(|point| point.1).reduce(f64::max)?;
        let (time, values) = (Axis::of_time(self.end), Axis::of_values(most, self.unit));
        let x = |moment: f64| format!("{:.1}", LEFT + (RIGHT - LEFT) * moment / time.top);
        let y = |value: f64| BOTTOM - (BOTTOM - TOP) * (value / values.top).clamp(0.0, 1.0);
        let point = |(moment, value): &(f64, f64)| format!("{} {:.1}", x(*moment), y(*value));
        Some(html! {
            figure {
                figcaption {
                    b { (self.title) }
                    @for (place, line) in lines().filter(|_| self.lines.len() > 1) {
                        span { svg viewBox="0 0 24 8" aria-hidden="true" { (stroke(place, "1 4H23")) } (line.name) }
                    }
                }
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label={ (self.title) ", over time" } {
                    @for (value, label) in &values.ticks {
                        path.rule d=(format!("M{LEFT} {:.1}H{RIGHT}", y(*value))) {}
                        text.value x=(LEFT - 6.0) y=(format!("{:.1}", y(*value) + 4.0)) { (label) }
                    }
                    @for (moment, label) in &time.ticks {
                        path.rule d={ "M" (x(*moment)) " " (BOTTOM) "v4" } {}
                        text x=(x(*moment)) y=(HEIGHT - 5.0) { (label) }
                    }
                    // The first line is drawn last, and so lies on top. A last step of no length makes a dot of one point.
                    @for (place, line) in lines().rev() {
                        (stroke(place, &(Vec::from_iter(line.points.iter().map(point)).join("L") + "h0")))
                    }
                }
            } "\n"
        })
    }
}

fn stroke(place: usize, steps: &str) -> Markup {
    html! { path class={ "line l" (place) } d={ "M" (steps) } {} }
}
