/* Unpacks what cli/page/timeline/describe.c and pack.c write. Times are nanoseconds. */
/* exported TimelineModel */
'use strict';

const SLICE_HAS_VALUE = 1;
const SLICE_HAS_COUNT = 2;
const SLICE_MERGED = 4;
const SLICE_WHOLE_SHARE = 63;

/* In the order of the enums in C. */
const STRIP_KINDS = ['marks', 'calls', 'innermost', 'gaps', 'waits', 'samples', 'scheduler', 'gpu',
                     'counter'];
const LABEL_KINDS = ['other', 'code', 'mpi', 'wait', 'running', 'runnable', 'blocked', 'kernel',
                     'transfer', 'mark', 'gap'];
const COUNTER_FORMS = ['level', 'rate', 'set', 'sum'];

class PackedNumbers {
    constructor(text, alphabets) {
        this.text = text;
        this.alphabets = alphabets;
        this.position = 0;
    }

    /* By character code: a last digit's value, or the complement of a leading one's. */
    static alphabets(last, leading) {
        const digits = new Int8Array(128);

        [...last].forEach((digit, value) => { digits[digit.charCodeAt(0)] = value; });
        [...leading].forEach((digit, value) => { digits[digit.charCodeAt(0)] = ~value; });
        return {digits, lastBase: last.length, leadingBase: leading.length};
    }

    get hasMore() {
        return this.position < this.text.length;
    }

    take() {
        const {digits, lastBase, leadingBase} = this.alphabets;

        for (let number = 0; ;) {
            const digit = digits[this.text.charCodeAt(this.position++)] || 0;

            if (digit >= 0)
                return number * lastBase + digit;
            number = number * leadingBase + ~digit;
        }
    }
}

/*
 * A slice has `start`, `end` and `count`, and a counter's has `level`. An exact one has `label` and
 * `value`. A merged one has `busy`, and `parts` with a label each; these are shares of its length.
 */
class TimelineStrip {
    constructor(model, [kind, lane, thread, subject, index, count, busy, packed, levels]) {
        Object.assign(this, {model, subject, index, count, busy, packed, levels});
        this.kind = STRIP_KINDS[kind];
        this.lane = model.lanes[lane];
        this.thread = model.threads.get(thread) || null;
    }

    get slices() {
        if (!this.unpacked)
            this.unpacked = this.unpack();
        return this.unpacked;
    }

    takeExact(numbers, form, previous) {
        const start = previous + numbers.take();

        return {
            start,
            end: start + numbers.take(),
            label: this.model.labels[numbers.take()],
            value: form & SLICE_HAS_VALUE ? numbers.take() : 0,
            count: form & SLICE_HAS_COUNT ? numbers.take() : 1,
            reach: 0,
        };
    }

    takeMerged(numbers, form, previous) {
        const start = previous + numbers.take() * this.lane.unit;
        const share = () => numbers.take() / SLICE_WHOLE_SHARE;
        const slice = {
            start,
            end: start + numbers.take() * this.lane.unit,
            count: this.kind === 'innermost' ? null : numbers.take(),
            busy: share(),
            parts: [],
            reach: 0,
        };

        while (slice.parts.length < form - SLICE_MERGED)
            slice.parts.push({label: this.model.labels[numbers.take()], share: share()});
        return slice;
    }

    unpack() {
        const numbers = new PackedNumbers(this.packed, this.model.alphabets);
        const slices = [];
        let reach = 0;

        while (numbers.hasMore) {
            const form = numbers.take();
            const previous = slices.length ? slices[slices.length - 1].start : 0;

            slices.push(form >= SLICE_MERGED ? this.takeMerged(numbers, form, previous)
                                             : this.takeExact(numbers, form, previous));
        }
        slices.forEach((slice, i) => {
            if (this.levels)
                slice.level = this.levels[i];
            if (this.levels && ['set', 'sum'].includes(COUNTER_FORMS[this.index]))
                slice.end = i + 1 < slices.length ? slices[i + 1].start : this.model.until;
            /* Slices may overlap, so a search goes by the latest end so far. */
            slice.reach = reach = Math.max(reach, slice.end);
        });
        return slices;
    }

    /* Visits the slices that touch a time range. */
    each(since, until, visit) {
        const slices = this.slices;
        let low = 0;

        for (let high = slices.length; low < high;) {
            const middle = (low + high) >> 1;

            if (slices[middle].reach < since)
                low = middle + 1;
            else
                high = middle;
        }
        for (let i = low; i < slices.length && slices[i].start <= until; i++) {
            if (slices[i].end >= since)
                visit(slices[i]);
        }
    }

    /* The slice at a time, or else the nearest within a distance; or null. */
    at(time, distance = 0) {
        let best = null;

        this.each(time - distance, time + distance, slice => {
            const away = Math.max(slice.start - time, time - slice.end, 0);

            if (away <= distance)
                [best, distance] = [slice, away];
        });
        return best;
    }
}

class TimelineModel {
    constructor(data) {
        const counts = LABEL_KINDS.map(() => 0);

        this.since = data.since_ns;
        this.until = Math.max(data.until_ns, data.since_ns + 1);
        this.alphabets = PackedNumbers.alphabets(data.last_digits, data.leading_digits);
        this.labels = data.labels.map(([kind, text, note]) => ({
            kind: LABEL_KINDS[kind], text, note, number: counts[kind]++,
        }));
        this.lanes = data.lanes.map(lane => ({
            isHost: !('pid' in lane),
            isDetailed: lane.is_detailed,
            rank: lane.rank >= 0 ? lane.rank : null,
            pid: lane.pid,
            host: this.labels[lane.host].text,
            program: 'program' in lane ? this.labels[lane.program].text : '',
            unit: lane.is_detailed ? data.detail_unit_ns : data.outline_unit_ns,
            strips: [],
        }));
        this.threads = new Map(data.threads.map(([id, lane, number, name]) => [id, {
            lane: this.lanes[lane],
            number,
            name: this.labels[name].text,
            isMain: id === data.lanes[lane].main_thread,
        }]));
        this.addStrips(data.strips);
        this.addMessages(data.messages);
        this.lanes = this.lanes.filter(lane => lane.strips.length);
    }

    addStrips(packed) {
        const order = strip => [
            strip.thread ? strip.thread.number >>> 0 : Infinity, STRIP_KINDS.indexOf(strip.kind),
            strip.subject, strip.index];
        const compare = (one, other) => {
            const theirs = order(other);

            return order(one).map((key, i) => key - theirs[i]).find(Boolean) || 0;
        };

        for (const fields of packed) {
            const strip = new TimelineStrip(this, fields);

            if (!strip.levels || strip.levels.some(Boolean) || strip.thread)
                strip.lane.strips.push(strip);
        }
        for (const lane of this.lanes)
            lane.strips.sort(compare);
    }

    addMessages(packed) {
        const numbers = new PackedNumbers(packed, this.alphabets);

        this.messages = [];
        for (let start = 0; numbers.hasMore;) {
            start += numbers.take();
            this.messages.push({
                start,
                end: start + numbers.take(),
                receiveTime: numbers.take(),
                sender: this.threads.get(numbers.take()),
                receiver: this.threads.get(numbers.take()),
                bytes: numbers.take(),
            });
        }
    }
}
