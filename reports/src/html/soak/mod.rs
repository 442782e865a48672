//! A soak over time, as plots, and the table of its workloads.

mod axis;
mod plot;

use maud::{Markup, html};

use crate::markup::html::table;
use crate::{Incidents, Latency, Levels, Soak, SoakSample, SoakWorkload, inert};
use axis::Unit;
use plot::{Line, Plot};

pub(super) const STYLE: &str = include_str!("plots.css");

pub(super) fn html(soak: &Soak) -> Markup {
    let plots: Vec<_> = plots(soak).iter().filter_map(Plot::html).collect();
    let headings = ["Workload", "calls", "median ms", "p90 ms", "p99 ms", "longest ms"];
    html! {
        @if !plots.is_empty() { div.plots { "\n" @for plot in plots { (plot) } } "\n" }
        @if !soak.workloads.is_empty() { (table("figures", &headings, soak.workloads.iter().map(workload))) }
    }
}

fn plots(soak: &Soak) -> [Plot; 8] {
    let line = |name, value: &mut dyn FnMut(&SoakSample) -> Option<f64>| Line {
        name,
        points: soak.samples.iter().filter_map(|sample| Some((sample.at_ms as f64, value(sample)?))).collect(),
    };
    let level = |name, of: fn(&Levels) -> Option<u64>| line(name, &mut |it| of(&it.levels).map(|level| level as f64));
    let end = soak.samples.iter().map(|sample| sample.at_ms).max().unwrap_or(0) as f64;
    let plot = |title, unit, lines| Plot { title, unit, end, lines };

    let in_flight = line("held", &mut |sample| Some(sample.in_flight));
    let target = line("target", &mut |_| Some(soak.target_concurrency as f64));
    let mut began = 0;
    let mut rate = line("calls", &mut |sample| {
        let length = sample.at_ms.checked_sub(std::mem::replace(&mut began, sample.at_ms)).filter(|ms| *ms > 0)?;
        Some(sample.calls as f64 * 1000.0 / length as f64)
    });
    // The last interval also has the calls that returned after it.
    rate.points.pop();
    let latency = |name, of: fn(Latency) -> f64| line(name, &mut |sample| sample.latency.map(of));
    let incidents = Incidents::default().named().into_iter().enumerate().map(|(kind, (name, _))| {
        let mut total = 0.0;
        line(name, &mut |sample| {
            total += sample.incidents.unwrap_or_default().named()[kind].1 as f64;
            Some(total)
        })
    });
    let descriptors = vec![
        level("a session", |it| it.session_descriptors),
        level("harness", |it| it.harness_descriptors),
        level("watched processes", |it| it.daemon_descriptors),
    ];
    let memory = vec![
        level("a session", |it| it.session_memory),
        level("harness", |it| it.harness_memory),
        level("watched processes", |it| it.daemon_memory),
    ];
    [
        plot("Calls in flight", Unit::Count, vec![in_flight, target]),
        plot("Calls with an incident, so far", Unit::Count, incidents.collect()),
        plot("Calls a second", Unit::Count, vec![rate]),
        plot("Latency", Unit::Millis, vec![latency("median", |it| it.p50_ms), latency("p99", |it| it.p99_ms)]),
        plot("Open descriptors", Unit::Count, descriptors),
        plot("Memory", Unit::Bytes, memory),
        plot("Scratch bytes gained", Unit::Bytes, vec![level("bytes", |it| it.scratch_bytes)]),
        plot("Scratch inodes gained", Unit::Count, vec![level("inodes", |it| it.scratch_inodes)]),
    ]
}

fn workload(SoakWorkload { id, calls, latency }: &SoakWorkload) -> Markup {
    let times = latency.map_or([None; 4], |it| [it.p50_ms, it.p90_ms, it.p99_ms, it.max_ms].map(Some));
    html! {
        td { (inert(id)) } td { (calls) }
        @for time in times { @if let Some(ms) = time { td { (format!("{ms:.1}")) } } @else { td.neutral { "–" } } }
    }
}
