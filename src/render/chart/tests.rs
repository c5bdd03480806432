use super::drawing::{Shape, WIDTH};
use super::*;
use crate::base::Millis;
use crate::render::time_chart::{Band, Ink, Mark, Panel, Role, TimeChart};
use crate::results::Track;

const AWKWARD: [f64; 8] = [0.0, -5.0, 7.0, 1e-320, f64::MAX, f64::MIN, f64::INFINITY, f64::NAN];
const FORTNIGHT: Millis = Millis::from_secs(14 * 86_400);

fn figure(duration: Millis, panels: Vec<Panel>) -> TimeChart {
    TimeChart { duration, panels, ..TimeChart::default() }
}

fn noise(salt: i64) -> Track {
    Track::of(FORTNIGHT, (0..80_640).map(|sync| (Millis(sync * 15_000), ((sync * sync * salt) % 1009) as f64)))
}

fn scatter(points: impl IntoIterator<Item = (f64, f64, PointKind)>) -> Scatter {
    let points = points.into_iter().map(|(x, y, kind)| Point { x, y, kind, label: format!("at {x}") }).collect();
    Scatter { points, ..Scatter::default() }
}

#[test]
fn any_values_and_any_duration_give_a_finite_chart() {
    for (first, second) in AWKWARD.into_iter().flat_map(|first| AWKWARD.map(|second| (first, second))) {
        let timelines = [Millis::ZERO, Millis(2), Millis::LONGEST].map(|duration| {
            let track = Track::of(duration, [(Millis(0), first), (Millis(1), second)]);
            let band = Band { label: String::new(), low: track.clone(), high: track.clone() };
            let panel = Panel::new("").with("a", Role::Given, track.clone()).with("b", Role::Guide, track);
            let panels = vec![Panel { band: Some(band), ..panel }, Panel::new("empty")];
            TimeChart { start: Some(jiff::Timestamp::MAX), ..figure(duration, panels) }.draw()
        });
        let cells = vec![[first, second].map(|value| HeatCell { value, marked: true }).to_vec()];
        let heat = HeatMap { rows: vec!["r".into()], columns: vec!["c".into(); 3], cells, ..HeatMap::default() };
        let points = scatter([(first, second, PointKind::Front), (second, first, PointKind::Chosen)]);
        for drawing in timelines.into_iter().chain([heat.draw(WIDTH), points.draw(NARROW_WIDTH)]) {
            let svg = drawing.svg().unwrap();
            assert!(!svg.contains("NaN") && svg.len() < 100_000, "{first} and {second}");
        }
    }
}

#[test]
fn a_second_of_overload_in_two_weeks_is_visible_in_the_png() {
    let overload = Track::of(FORTNIGHT, [(Millis(500_000_000), 1.0), (Millis(500_001_000), 0.0)]);
    let file = figure(FORTNIGHT, vec![Panel::new("").shaded("", overload)]).draw().png().unwrap();
    let mut reader = ::png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    let red = &Ink::Red.shades().0.to_be_bytes()[1..];
    let columns: Vec<_> =
        (0..).zip(pixels.chunks(3)).filter(|(_, rgb)| *rgb == red).map(|(at, _)| at % WIDTH).collect();
    assert!(columns.len() >= 20);
    assert!(columns.iter().all(|x| (f64::from(*x) / f64::from(WIDTH) - 500.0 / 1209.6).abs() < 0.02));
}

#[test]
fn dense_charts_stay_small() {
    let variants = (0..8).fold(Panel::new(""), |panel, index| {
        panel.with("v", Role::Variant(index), noise(index as i64 + 1)).with_strip("v", Role::Trouble, noise(3))
    });
    let sweep = scatter((0..100_000).map(|n| (f64::from(n % 317), f64::from(n / 317), PointKind::Other)));
    for drawing in [figure(FORTNIGHT, vec![variants]).draw(), sweep.draw(WIDTH)] {
        assert!(drawing.svg().unwrap().len() < 600_000);
    }
}

#[test]
fn markup_and_control_characters_in_names_stay_text() {
    let name = "<b>&\u{1b}";
    let panel = Panel::new(name).with(name, Role::Set, Track::constant(FORTNIGHT, 1.0));
    let marks = vec![Mark { at: Millis::ZERO, label: name.into() }];
    let timeline = TimeChart { title: name.into(), marks, ..figure(FORTNIGHT, vec![panel]) }.draw();
    let points = vec![Point { x: 1.0, y: 1.0, kind: PointKind::Front, label: name.into() }];
    for (drawing, uses) in [(timeline, 4), (Scatter { points, ..Scatter::default() }.draw(WIDTH), 2)] {
        let svg = drawing.svg().unwrap();
        assert_eq!((svg.matches('\u{fffd}').count(), svg.contains("<b>")), (uses, false));
    }
}

#[test]
fn long_names_stay_on_the_page() {
    let name = "a-very-long-name-".repeat(40);
    let track = || Track::constant(FORTNIGHT, 1.0);
    let panel = Panel::new(&name).with(&name, Role::Set, track()).with(&name, Role::Guide, track());
    let panels = vec![panel.with_strip(&name, Role::Trouble, track())];
    for shape in (TimeChart { title: name, ..figure(FORTNIGHT, panels) }).draw().shapes {
        match shape {
            Shape::Text(text, (x, _), drawing::Align::Left, font, _) => assert!(x + font.width(&text) <= WIDTH),
            Shape::Text(text, (x, _), drawing::Align::Right, font, _) => assert!(x >= font.width(&text)),
            _ => {}
        }
    }
}

#[test]
fn lines_and_text_have_the_contrast_of_wcag_aa() {
    let luminance = |colour: u32| {
        let linear = |byte: u8| libm::pow((f64::from(byte) / 255.0 + 0.055) / 1.055, 2.4);
        let [_, red, green, blue] = colour.to_be_bytes().map(linear);
        0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
    };
    for ink in Ink::ALL.into_iter().filter(|ink| ![Ink::Paper, Ink::Grid].contains(ink)) {
        let ((light, dark), (white, black)) = (ink.shades(), Ink::Paper.shades());
        let contrast = (luminance(white) / luminance(light)).min(luminance(dark) / luminance(black));
        assert!(contrast >= if [Ink::Text, Ink::Muted].contains(&ink) { 4.5 } else { 3.0 }, "{ink:?}: {contrast}");
    }
}
