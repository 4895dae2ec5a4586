/* The timeline: its controls, the time that is in view, and what is chosen. */
/* global RULER_HEIGHT, TIMELINE_HELP, TimelineInput, TimelineModel, TimelinePainter,
   TimelineRows, dom, timelineWords, words */
/* exported drawTimeline */
'use strict';

const TIMELINE_RANGE_MIN = 100;
const TIMELINE_LEGEND = [
    ['mpi', 'MPI'], ['wait', 'waiting for a rank'], ['code', 'functions and regions'],
    ['kernel', 'kernels'], ['transfer', 'copies'], ['running', 'on a CPU'],
    ['runnable', 'waiting for a CPU'], ['blocked', 'blocked'], ['gap', 'not recorded'],
];
const TIMELINE_SWITCHES = [
    ['samples', 'samples'], ['scheduler', 'scheduler'], ['counter', 'counters'],
];

class TimelineView {
    constructor(container, model) {
        Object.assign(this, {model, since: model.since, until: model.until, chosen: {}});
        this.rows = new TimelineRows(model);
        this.showsMessages = true;
        this.status = dom.make('span.timeline-status');
        this.details = dom.make('p.timeline-details', {'aria-live': 'polite'});
        container.append(this.makeControls(), this.makeChart(), this.makeLegend(), this.details,
                         dom.make('p.timeline-note', {}, TIMELINE_HELP));
        this.input = new TimelineInput(this);
        new ResizeObserver(() => this.drawIfResized()).observe(this.scroller);
        document.addEventListener('themechange', () => this.draw());
        this.layOut();
    }

    makeSwitch(text, act) {
        const onchange = event => {
            act(event.target.checked);
            this.layOut();
        };

        return dom.make('label', {}, dom.make('input', {type: 'checkbox', checked: '', onchange}),
                        text);
    }

    makeControls() {
        const kinds = new Set(this.model.lanes.flatMap(lane => lane.strips).map(({kind}) => kind));
        const switches = TIMELINE_SWITCHES.filter(([kind]) => kinds.has(kind))
            .map(([kind, text]) => this.makeSwitch(
                text, isOn => this.rows.hiddenKinds[isOn ? 'delete' : 'add'](kind)));

        return dom.make(
            'div.timeline-controls', {},
            dom.button('Zoom in', () => this.zoom(2)),
            dom.button('Zoom out', () => this.zoom(1 / 2)),
            dom.button('Reset', () => this.setRange()),
            dom.button('Open all', () => this.setOpen(this.rows.listed)),
            dom.button('Close all', () => this.setOpen([])),
            this.model.messages.length > 0 &&
                this.makeSwitch('messages', isOn => { this.showsMessages = isOn; }),
            switches, this.status);
    }

    makeChart() {
        this.painter = new TimelinePainter(dom.make('canvas.timeline-canvas'), this);
        this.sheet = dom.make('div', {}, this.painter.canvas);
        this.scroller = dom.make('div.timeline-scroller', {
            'tabindex': 0, 'role': 'application', 'aria-label': `Timeline. ${TIMELINE_HELP}`,
            'onscroll': () => this.draw(),
        }, this.sheet);
        this.band = dom.make('div.timeline-band', {hidden: ''});
        this.tip = dom.make('div.timeline-tip', {hidden: ''});
        return dom.make('div.timeline-frame', {}, this.scroller, this.band, this.tip);
    }

    makeLegend() {
        const kinds = new Set(this.model.labels.map(label => label.kind));
        const work = kinds.has('mpi') ? 'outside MPI' : 'at work';

        return dom.make('ul.timeline-legend', {}, dom.make('li.timeline-key-work', {}, work),
                        TIMELINE_LEGEND.filter(([kind]) => kinds.has(kind)).map(
                            ([kind, text]) => dom.make(`li.timeline-key-${kind}`, {}, text)));
    }

    layOut() {
        const {row: old = {}} = this.chosen;

        this.rows.layOut();

        const row = this.rows.all.find(
            ({type, lane, strip}) => type === old.type && lane === old.lane && strip === old.strip);
        this.sheet.style.height = `${this.rows.height + RULER_HEIGHT}px`;
        this.choose(row ? {...this.chosen, row} : {});
    }

    setOpen(lanes) {
        this.rows.open = new Set(lanes);
        this.layOut();
    }

    scrollTo(row, room = row.height) {
        const {scroller} = this;
        const lowest = row.top + room + RULER_HEIGHT + 2 - scroller.clientHeight;

        scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), row.top - 2);
    }

    draw() {
        const {painter, scroller, since, until} = this;
        const {clientWidth, clientHeight, scrollTop} = scroller;

        if (clientWidth < 2 || !clientHeight)
            return;
        painter.canvas.style.height = `${clientHeight}px`;
        painter.draw(clientWidth, clientHeight, scrollTop);

        const [shown, count] = [painter.arrows.length, painter.messageCount].map(words.count);
        this.status.textContent = timelineWords.range(since, until) +
            (shown === count ? '' : `; ${shown} of ${count} arrows drawn`);
    }

    drawIfResized() {
        const {painter, scroller} = this;

        if (painter.width !== scroller.clientWidth || painter.height !== scroller.clientHeight)
            this.draw();
    }

    showTip(lines, {clientX, clientY}) {
        const {tip} = this;

        tip.hidden = !lines.length;
        dom.fill(tip, lines.map(line => dom.make('div', {}, line)));

        const left = Math.min(clientX + 14, innerWidth - tip.offsetWidth - 20);
        const fitsBelow = clientY + tip.offsetHeight + 18 < innerHeight;
        tip.style.left = `${Math.max(left, 0)}px`;
        tip.style.top = `${clientY + (fitsBelow ? 18 : -tip.offsetHeight - 8)}px`;
    }

    setRange(since = this.model.since, until = this.model.until) {
        const {model} = this;
        const whole = model.until - model.since;
        const length = Math.min(Math.max(until - since, TIMELINE_RANGE_MIN), whole);
        const start = (since + until - length) / 2;

        this.since = Math.min(Math.max(start, model.since), model.until - length);
        this.until = this.since + length;
        this.draw();
    }

    zoom(factor, fixed = (this.since + this.until) / 2) {
        const scale = Math.max(1 / factor, TIMELINE_RANGE_MIN / (this.until - this.since));

        this.setRange(fixed - (fixed - this.since) * scale, fixed + (this.until - fixed) * scale);
    }

    pan(share) {
        const shift = share * (this.until - this.since);

        this.setRange(this.since + shift, this.until + shift);
    }

    choose(found) {
        this.chosen = found;
        this.details.textContent = timelineWords.place(found).join(' · ');
        this.draw();
    }

    fitChoice() {
        const {start, end} = this.chosen.slice || {};

        if (end > start)
            this.setRange(start - (end - start) / 8, end + (end - start) / 8);
    }

    reveal(lane) {
        this.rows.listed.add(lane);
        this.setOpen([...this.rows.open, lane]);

        const rows = this.rows.byLane.get(lane);
        const last = rows[rows.length - 1];
        this.scrollTo(rows[0], last.top + last.height - rows[0].top);
        this.choose({row: rows[0]});
    }

    toggleChoice() {
        const {lane, type} = this.chosen.row || {};

        if (type === 'lane' && this.rows.open.delete(lane))
            this.layOut();
        else if (type === 'lane' || type === 'thin')
            this.reveal(lane);
    }

    stepRow(direction) {
        const rows = this.rows.all.filter(({type}) => type !== 'heading');
        const index = rows.indexOf(this.chosen.row) + direction;
        const row = rows[Math.min(Math.max(index, 0), rows.length - 1)];

        this.scrollTo(row);
        this.choose({row});
    }

    /* A lane's own row steps through its waits, if it has any. */
    stepSlice(direction) {
        const {row, slice: old} = this.chosen;
        const strips = row ? TimelineRows.strips(row) : [];
        const strip = this.chosen.strip || strips.find(({kind}) => kind === 'waits') || strips[0];
        const slices = strip ? strip.slices : [];
        const slice = old ? slices[slices.indexOf(old) + direction]
                    : direction > 0 ? slices.find(({end}) => end >= this.since)
                                    : slices.findLast(({start}) => start <= this.until);

        if (!slice)
            return;
        if (slice.end < this.since || slice.start > this.until)
            this.pan((slice.start - this.since) / (this.until - this.since) - 1 / 4);
        this.choose({row, strip, slice});
    }

    /* Any field may be left out. Without times it shows the whole run. */
    show({rank, since_s: since, until_s: until} = {}) {
        const lane = this.model.lanes.find(each => each.rank !== null && each.rank === rank);

        this.setRange(since * 1e9 || undefined, until * 1e9 || undefined);
        if (lane)
            this.reveal(lane);
    }
}

/* Returns an object whose show({rank, since_s, until_s}) opens a rank, and zooms to a time. */
function drawTimeline(container, data) {
    const model = new TimelineModel(data);
    const say = (name, text) => container.append(dom.make(`p.timeline-${name}`, {}, text));

    container.classList.add('timeline');
    if (data.summary.length)
        say('summary', `This timeline is summarised. ${data.summary.join(' ')}`);

    const view = model.lanes.length ? new TimelineView(container, model) : null;
    if (!view)
        say('empty', 'The recording has no timeline for these ranks and this time.');
    if (data.omissions.length)
        say('note', data.omissions.join(' '));
    return {show: place => view && view.show(place)};
}
