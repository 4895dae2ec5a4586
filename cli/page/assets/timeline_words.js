/* What the timeline says of its rows, slices and messages. A description is a list of lines. */
/* global COUNTER_FORMS, words */
/* exported timelineWords */
'use strict';

const timelineWords = {
    /* Three digits, and a prefix for thousands. */
    amount(number) {
        const step = Math.min(Math.max(Math.floor(Math.log10(Math.abs(number)) / 3), 0), 4);

        return `${Number((number / 1000 ** step).toPrecision(3))}${['', 'k', 'M', 'G', 'T'][step]}`;
    },

    duration(time) {
        return words.seconds(time / 1e9);
    },

    /* With enough digits to tell it from one that is `step` away. */
    moment(time, step) {
        const digits = Math.min(Math.max(9 - Math.floor(Math.log10(Math.max(step, 1))), 0), 9);

        return `${(time / 1e9).toFixed(digits)} s`;
    },

    range(start, end) {
        const step = Math.min((end - start) / 100, 1e6);

        return `${this.moment(start, step)} to ${this.moment(end, step)}`;
    },

    level(strip, level) {
        const unit = strip.model.labels[strip.subject].note;
        const text = unit === 'B' ? words.bytes(Math.round(level))
                                  : `${this.amount(level)} ${unit}`;

        return text.trim() + (COUNTER_FORMS[strip.index] === 'rate' ? '/s' : '');
    },

    lane(lane) {
        if (lane.isHost)
            return `host ${lane.host}`;
        return lane.rank === null ? `${lane.program} ${lane.pid}` : `rank ${lane.rank}`;
    },

    thread(thread) {
        return `${thread.number < 0 ? 'other threads' : `thread ${thread.number}`} ${thread.name}`;
    },

    strip(strip) {
        if (strip.kind === 'gpu')
            return strip.subject < 0 ? 'GPU' : `GPU ${strip.subject}, stream ${strip.index}`;
        if (strip.kind === 'counter')
            return strip.model.labels[strip.subject].text;
        return strip.kind === 'innermost' ? 'innermost call' : strip.kind;
    },

    row({lane, strip, title}) {
        if (!strip)
            return !lane || lane.isHost ? title :
                `${this.lane(lane)}: ${lane.program}, pid ${lane.pid} on ${lane.host}`;

        const thread = strip.thread && strip.thread.number && this.thread(strip.thread).trim();
        return [this.lane(lane), thread, title].filter(Boolean).join(', ');
    },

    /* What is drawn on a slice, with room for so many letters. Outer namespaces go first. */
    caption({label, value}, letters) {
        if (label.kind === 'wait' && value)
            return `for rank ${value - 1}`;
        return label.text.length > letters ? label.text.replace(/^(\w+::)+(?=\w+::)/, '')
                                           : label.text;
    },

    name(label) {
        return label.kind === 'wait' ? `wait: ${label.text}` : label.text;
    },

    remarks({label, value}) {
        const {note} = label;

        switch (label.kind) {
        case 'wait':
            return [`Caused by ${value ? `rank ${value - 1}` : 'another rank'}` +
                    (note && ` in ${note}`)];
        case 'gap':
            return ['The calls of this time are only in the totals'];
        case 'running':
            return [value && `On CPU ${value - 1}`];
        case 'runnable':
            return [note && `${note} had it`];
        case 'kernel':
            return [value && `Started ${this.duration(value - 1)} after its launch`,
                    note && `Launched from ${note}`];
        case 'transfer':
            return [value && words.bytes(value), note && `Launched from ${note}`];
        default:
            return [];
        }
    },

    merged(strip, slice) {
        const nouns = {gpu: 'operations', scheduler: 'spells', counter: 'readings'};
        const noun = nouns[strip.kind] || strip.kind;
        const percent = share => share ? `${Math.round(100 * share)}%` : 'under 1%';

        return [
            slice.count === null ? 'Merged calls' : `${words.count(slice.count)} ${noun}, merged`,
            ...slice.parts.map(({label, share}) =>
                `${percent(share)} ${this.name(label)}${label.note && ` (${label.note})`}`),
            this.range(slice.start, slice.end),
        ];
    },

    slice(strip, slice) {
        const {start, end, count} = slice;
        const when = end > start ? `${this.duration(end - start)}, from ${this.range(start, end)}`
                                 : `At ${this.moment(start, 1000)}`;

        if (strip.levels)
            return [`${this.strip(strip)}: ${this.level(strip, slice.level)}`,
                    ...(slice.parts ? [`The mean of ${words.count(count)} values`] : []), when];
        if (slice.parts)
            return this.merged(strip, slice);
        return [this.name(slice.label), ...this.remarks(slice),
                strip.kind === 'samples' && words.plural(count, 'sample'),
                when].filter(Boolean);
    },

    /* A row, and perhaps a slice of one of its strips. */
    place({row, strip, slice}) {
        return row && row.lane ? [...slice ? this.slice(strip, slice) : [], this.row(row)] : [];
    },

    message({sender, receiver, bytes, start, end}) {
        return [`Message from ${this.lane(sender.lane)} to ${this.lane(receiver.lane)}`,
                words.bytes(bytes),
                `${this.duration(end - start)}, from ${this.range(start, end)}`];
    },
};
