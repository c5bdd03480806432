//! What the name of a column or a series says about its values.

use crate::base::Millis;
use crate::load::{Measured, Per};

/// A name in lower case, cut into words: `httpRequests/s` is `http`, `requests`, `/`, `s`.
#[derive(Debug)]
pub(super) struct Name {
    /// Without label matchers, whose values could say anything.
    text: String,
    words: Vec<String>,
}

const LOAD: &str = "rps qps tps rpm qpm tpm reqps reqs requests hits count load traffic throughput rate \
    calls invocations queries transactions arrivals demand visits views pageviews anfragen aufrufe zugriffe anzahl \
    requêtes requetes solicitudes peticiones requisições richieste verzoeken запросы запросов";
const LOAD_IN_UNSPACED_SCRIPTS: [&str; 5] = ["请求", "請求", "リクエスト", "アクセス", "요청"];
/// Things that happen, and so are counted in each period.
const COUNTED: &str = "count requests reqs hits calls invocations events views visits pageviews queries transactions \
    orders arrivals sent received published anfragen aufrufe zugriffe requêtes requetes solicitudes peticiones";
/// Words for what logs measure of a single request.
const MEASURES_OF_ONE: &str = "latency duration elapsed time ms millis took bytes size length";
/// Words for other facts about a single request. Next to `rps` or `requests`, they only say whose load it is.
const FACTS_OF_ONE: &str = "response status code id port token tokens user retry retries attempt version pid level";
const OTHER_THAN_LOAD: &str = "error errors err fail failed failure failures success 3xx 4xx 5xx p50 p90 p95 p99 \
    users vus threads connection connections replica replicas pods cpu memory mem limit percent pct %";
const TIME: &str = "time timestamp ts t date datetime epoch unixtime period when zeit zeitstempel datum uhrzeit fecha \
    hora tiempo temps heure horodatage tempo tijd czas время дата 时间 時間 時刻 日時 日期 日付 시간";
const LABEL: &str = "series name metric label labels service pod instance host endpoint route app job target container \
    namespace deployment field query";
const LEVEL: &str = "pods pod nodes users user vus threads length depth lag connection connections gauge ready";
const PER: &str = "/ per pro par por je al в за";

/// `s`, `minute`, `Stunde`: in lower case.
pub(super) fn period_named(word: &str) -> Option<Millis> {
    let periods = [
        (
            "s sec secs second seconds sek sekunde sekunden seconde secondes seg segundo segundos secondo с сек секунду 秒 초",
            1,
        ),
        ("m min mins minute minutes minuten minuto minutos minuti minuut мин минуту 分 分钟 分鐘 분", 60),
        ("h hr hour hours std stunde stunden heure heures hora horas ora uur ч час 小时 時", 3600),
        ("d day days tag jour día dia giorno день 天 日", 86_400),
    ];
    periods
        .iter()
        .find(|(words, _)| words.split(' ').any(|known| known == word))
        .map(|period| Millis::from_secs(period.1))
}

impl Name {
    pub(super) fn new(name: &str) -> Self {
        let mut depth = 0usize;
        let mut outside_braces = |c: &char| {
            depth += usize::from(*c == '{');
            let is_outside = depth == 0;
            depth = depth.saturating_sub(usize::from(*c == '}'));
            is_outside
        };
        let bare: String = name.chars().filter(&mut outside_braces).collect();
        // A route's name says nothing of the unit, but `/s` does.
        let is_route = |word: &str| {
            let is_unit =
                |rest: &str| leading_period(rest.to_lowercase().trim_end_matches([')', ']']).split(' ')).is_some();
            word.contains("://")
                || word.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphabetic) && !is_unit(rest))
        };
        let bare = bare.split(' ').filter(|word| !is_route(word)).collect::<Vec<_>>().join(" ");
        let mut spaced = String::new();
        let mut previous = ' ';
        for c in bare.chars() {
            match c {
                '/' | '%' => spaced.extend([' ', c, ' ']),
                _ if !c.is_alphanumeric() => spaced.push(' '),
                _ if c.is_uppercase() && previous.is_lowercase() => spaced.extend([' ', c]),
                _ => spaced.push(c),
            }
            previous = c;
        }
        Self { text: bare.to_lowercase(), words: spaced.to_lowercase().split_whitespace().map(Into::into).collect() }
    }

    /// Whether it has one of the space-separated `words`.
    pub(super) fn has(&self, words: &str) -> bool {
        words.split(' ').any(|word| self.words.iter().any(|own| own == word))
    }

    pub(super) fn is_load(&self) -> bool {
        if self.text.contains("_seconds_count") {
            return true;
        }
        let is_plain = self.rate_period().is_some()
            || self.has("requests hits")
            || LOAD_IN_UNSPACED_SCRIPTS.iter().any(|word| self.text.contains(word));
        // Most names with `request` in them, like `request_path`, are about a single one.
        let is_likely =
            self.has(LOAD) || (self.has("req request") && (self.words.len() == 1 || self.has("total num volume")));
        (is_plain || (is_likely && !self.has(FACTS_OF_ONE))) && !self.has(MEASURES_OF_ONE) && !self.has(OTHER_THAN_LOAD)
    }

    pub(super) fn is_other_than_load(&self) -> bool {
        !self.is_load() && (self.is_of_one_request() || self.has(OTHER_THAN_LOAD))
    }

    pub(super) fn is_of_one_request(&self) -> bool {
        self.has(MEASURES_OF_ONE) || self.has(FACTS_OF_ONE)
    }

    /// Whether it is what exports call their only value.
    pub(super) fn is_generic(&self) -> bool {
        matches!(&self.words[..], [word] if ["value", "values", "val", "y", "sum"].contains(&word.as_str()))
    }

    pub(super) fn is_time(&self) -> bool {
        let is_length = self.has("response request upstream latency idle cpu wait processing service total avg taken");
        let is_unit = matches!(&self.words[..], [word] if word.len() > 2 && period_named(word).is_some());
        (self.has(TIME) || self.has("elapsed offset") || is_unit)
            && !is_length
            && (!self.is_load() || self.has("timestamp"))
    }

    pub(super) fn is_status(&self) -> bool {
        self.words.last().is_some_and(|word| word == "status" || word == "code")
    }

    pub(super) fn is_identifier(&self) -> bool {
        self.words
            .last()
            .is_some_and(|word| ["id", "port", "version", "shard", "year", "index"].contains(&word.as_str()))
    }

    pub(super) fn is_unit(&self) -> bool {
        self.words.len() == 1 && self.has("unit units einheit unité unidad statistic")
    }

    /// The period in a title such as `Requests per minute`.
    pub(super) fn period_of_load(&self) -> Option<Millis> {
        self.rate_period().filter(|_| self.has(LOAD) || self.has("req"))
    }

    /// Says why the values are only a fraction of the load, and how to mend that, if the name shows it.
    pub(super) fn fraction_of_load(&self) -> Option<(&'static str, &'static str)> {
        let is_per_pod = self.words.windows(2).any(|pair| {
            ["per", "/"].contains(&pair[0].as_str()) && ["pod", "replica", "instance"].contains(&pair[1].as_str())
        });
        let is_in_thousands =
            self.has("krps kqps kreq thousand thousands million millions") || self.text.contains("(k)");
        let per_pod = ("seems to be for one pod", "export the sum over all pods, or multiply it with `--scale`");
        let in_thousands = ("seems to be in thousands or millions", "multiply it, as with `--scale 1000`");
        is_per_pod.then_some(per_pod).or(is_in_thousands.then_some(in_thousands))
    }

    pub(super) fn is_label(&self) -> bool {
        self.has(LABEL)
    }

    pub(super) fn is_row_number(&self) -> bool {
        self.words.is_empty() || self.has("index idx id row no nr n i unnamed sample step")
    }

    /// Returns the unit of a column of elapsed time in seconds, from names such as `time_ms` or `Minute`.
    pub(super) fn time_unit(&self) -> Option<f64> {
        let fractions =
            [("ms millis milliseconds msec", 1e-3), ("us µs micros microseconds", 1e-6), ("ns nanos", 1e-9)];
        let fraction = fractions.iter().find(|(words, _)| self.has(words)).map(|unit| unit.1);
        // In `minute_of_day` the first one is the unit.
        fraction.or_else(|| self.words.iter().find_map(|word| period_named(word)).map(Millis::as_secs))
    }

    /// What a value stands for, if the name says. A counter still has to look like one.
    pub(super) fn per(&self) -> Option<Per> {
        if let Some(period) = self.rate_period() {
            return Some(Per::Period(period));
        }
        if self.text.contains("_total") || self.text.contains("_seconds_count") || self.has("cumulative counter") {
            return Some(Per::Counter);
        }
        let is_query = ["count(", "count by", "sum(", "sum by", "sum:"].iter().any(|call| self.text.contains(call));
        let is_count = self.has("count counts cnt anzahl sum") && !is_query && !self.is_level();
        (is_count || self.text.contains("as_count(")).then_some(Per::Sample)
    }

    /// Whether it names something that has a size at each moment, as opposed to a flow.
    pub(super) fn is_level(&self) -> bool {
        matches!(self.measure(), Measured::Level | Measured::Cores | Measured::Percent)
    }

    /// Whether it names things that are counted, such as `requests`, and no unit of time.
    pub(super) fn is_count_of_events(&self) -> bool {
        self.has(COUNTED)
            && !self.is_level()
            && !self.has("rate active concurrent inflight flight pending queued queue waiting running")
            && self.rate_period().is_none()
    }

    /// Whether it is the bare `value` of an export, which is as often a count as a rate.
    pub(super) fn is_only_value(&self) -> bool {
        self.words == ["value"]
    }

    pub(super) fn counts_cpu_seconds(&self) -> bool {
        self.text.contains("seconds_total") && self.rate_period().is_none()
    }

    fn rate_period(&self) -> Option<Millis> {
        let spelled = (0..self.words.len()).find_map(|at| {
            let rest = self.words[at + 1..].iter().map(String::as_str);
            PER.split(' ').any(|per| per == self.words[at]).then(|| leading_period(rest))?
        });
        let packed: String = self.text.split_whitespace().collect();
        let unspaced = || {
            let marks = ["persec", "每秒", "毎秒", "초당"].map(|mark| (mark, 1)).into_iter();
            let mut marks = marks.chain(["permin", "每分", "毎分", "분당"].map(|mark| (mark, 60)));
            marks.find(|(mark, _)| packed.contains(mark)).map(|(_, seconds)| Millis::from_secs(seconds))
        };
        let abbreviated = || {
            let periods = [("rps qps tps eps pps bps reqps iops", 1), ("rpm qpm tpm opm cpm reqpm", 60), ("rph", 3600)];
            periods.iter().find(|(words, _)| self.has(words)).map(|(_, seconds)| Millis::from_secs(*seconds))
        };
        spelled.or_else(unspaced).or_else(abbreviated).or_else(|| query_period(&packed))
    }

    pub(super) fn measure(&self) -> Measured {
        if self.has("% percent percentage pct utilization utilisation util cpuutilization") {
            Measured::Percent
        } else if self.has("bytes bits bps kbps mbps gbps kb mb gb") && !self.text.contains("_count") {
            Measured::Bytes
        } else if self.has("cpu cores vcpu vcpus millicores mcores nanocores") {
            Measured::Cores
        } else if self.names_a_level() {
            Measured::Level
        } else {
            Measured::Amount
        }
    }

    /// Says whether the name is that of a level. `active_users` and `pod count` are, and `user-service` is not.
    fn names_a_level(&self) -> bool {
        let subject = self.words.iter().rfind(|word| !["count", "total", "value"].contains(&word.as_str()));
        let is_level =
            self.has("replica replicas") || subject.is_some_and(|word| LEVEL.split(' ').any(|it| it == word));
        is_level && !self.has("req reqs request requests hits") && self.rate_period().is_none()
    }

    /// How many of the column's units make one core.
    pub(super) fn parts_of_a_core(&self) -> Option<f64> {
        let is_milli = self.has("millicores mcores millicpu") || (self.has("cpu") && self.words.last()? == "m");
        if self.has("nanocores") { Some(1e9) } else { is_milli.then_some(1e3) }
    }
}

impl Measured {
    pub(crate) const ALL: [Self; 6] =
        [Self::Amount, Self::Level, Self::Cores, Self::Percent, Self::Bytes, Self::Seconds];

    /// Returns a header under which these values read back unchanged. It is based on `name` if there is one.
    pub(crate) fn header(self, name: &str) -> String {
        let word = match self {
            Self::Amount => "per_second",
            Self::Level => "gauge",
            Self::Cores => "cores",
            Self::Percent => "percent",
            Self::Bytes => "bytes_per_second",
            Self::Seconds => "seconds_gauge",
        };
        match Name::new(name) {
            _ if name.is_empty() => word.to_owned(),
            said if said.per().map_or(said.is_level(), |per| per == Per::SECOND) => name.to_owned(),
            _ => format!("{name}_{word}"),
        }
    }
}

/// `minute`, `5 min` or `5m`.
fn leading_period<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<Millis> {
    let first = words.next()?;
    let (digits, unit) = first.split_at(first.bytes().take_while(u8::is_ascii_digit).count());
    let times = if digits.is_empty() { 1 } else { digits.parse::<u16>().ok().filter(|times| *times > 0)? };
    Some(period_named(if unit.is_empty() { words.next()? } else { unit })? * times.into())
}

/// The period of a PromQL or Datadog query, written without spaces.
fn query_period(query: &str) -> Option<Millis> {
    if let Some((_, call)) = query.split_once("increase(").or(query.split_once("count_over_time(")) {
        let range = call.split_once('[')?.1.split([']', ':']).next()?;
        let period = range.parse::<Millis>().ok().filter(|period| *period > Millis::ZERO)?;
        let divisor = query.rsplit_once('/').and_then(|(_, divisor)| divisor.trim_end_matches(')').parse::<f64>().ok());
        return Some(divisor.map_or(period, |divisor| Millis::from_secs_f64(period.as_secs() / divisor)))
            .filter(|period| (Millis(1)..Millis::LONGEST).contains(period));
    }
    let is_rate = query.contains("rate(") || query.contains(":rate") || query.contains(":irate");
    let times_sixty = query.trim_end_matches(')').ends_with("*60") || query.starts_with("60*");
    is_rate.then(|| Millis::from_secs(if times_sixty { 60 } else { 1 }))
}
