/* The timeline: its controls, the time that is in view, and what is chosen. */
'use strict';

class TimelineView {
    static RANGE_MIN = 100;
    static LEGEND = [
        ['work', 'outside MPI', ['code', 'mpi']], ['mpi', 'MPI', ['mpi']],
        ['wait', 'waiting for a rank', ['wait']], ['code', 'functions and regions', ['code']],
        ['kernel', 'kernels', ['kernel']], ['transfer', 'copies', ['transfer']],
        ['running', 'on a CPU', ['running']], ['runnable', 'waiting for a CPU', ['runnable']],
        ['blocked', 'blocked', ['blocked']],
    ];

    constructor(container, model) {
        Object.assign(this, {model, since: model.since, until: model.until, chosen: {}});
        this.rows = new TimelineRows(model);
        this.showsMessages = true;
        this.#addControls(TimelineView.add(container, 'div', 'controls'));
        this.#addChart(TimelineView.add(container, 'div', 'frame'));
        this.#addLegend(TimelineView.add(container, 'ul', 'legend'));
        this.details = TimelineView.add(container, 'p', 'details');
        this.details.setAttribute('aria-live', 'polite');
        TimelineView.add(container, 'p', 'note', TimelineInput.HELP);
        new TimelineInput(this);
        new ResizeObserver(() => this.draw()).observe(this.scroller);
        this.scroller.addEventListener('scroll', () => this.draw());
        document.addEventListener('themechange', () => this.draw());
        this.#layOut();
    }

    static add(parent, tag, name, text = '') {
        const child = parent.appendChild(document.createElement(tag));

        child.className = name && `timeline-${name}`;
        child.textContent = text;
        return child;
    }

    static describe({row, strip, slice}) {
        return row?.lane ? [...(slice ? TimelineWords.slice(strip, slice) : []), TimelineWords.row(row)] : [];
    }

    #addControls(controls) {
        const {add} = TimelineView;
        const strips = this.model.lanes.flatMap(lane => lane.strips);
        const button = (text, act) => add(controls, 'button', '', text).addEventListener('click', act);
        const toggle = (text, act) => {
            const label = add(controls, 'label', '');
            const box = Object.assign(add(label, 'input', ''), {type: 'checkbox', checked: true});

            label.append(text);
            box.addEventListener('change', () => {
                act(box.checked);
                this.#layOut();
            });
        };

        button('Zoom in', () => this.zoom(2));
        button('Zoom out', () => this.zoom(1 / 2));
        button('Reset', () => this.setRange());
        button('Open all', () => this.#setOpen(this.rows.listed));
        button('Close all', () => this.#setOpen([]));
        if (this.model.messages.length)
            toggle('messages', isOn => { this.showsMessages = isOn; });
        for (const [kind, text] of [['samples', 'samples'], ['scheduler', 'scheduler'], ['counter', 'counters']]) {
            if (strips.some(strip => strip.kind === kind))
                toggle(text, isOn => this.rows.hiddenKinds[isOn ? 'delete' : 'add'](kind));
        }
        this.status = add(controls, 'span', 'status');
    }

    #addChart(frame) {
        const {add} = TimelineView;

        this.scroller = Object.assign(add(frame, 'div', 'scroller'), {tabIndex: 0});
        this.scroller.setAttribute('role', 'application');
        this.scroller.setAttribute('aria-label', `Timeline. ${TimelineInput.HELP}`);
        this.sheet = add(this.scroller, 'div', 'sheet');
        this.painter = new TimelinePainter(add(this.sheet, 'canvas', 'canvas'), this);
        this.band = Object.assign(add(frame, 'div', 'band'), {hidden: true});
        this.tip = Object.assign(add(frame, 'div', 'tip'), {hidden: true});
    }

    #addLegend(legend) {
        const kinds = new Set(this.model.labels.map(label => label.kind));

        for (const [colour, text, needs] of TimelineView.LEGEND) {
            if (needs.some(kind => kinds.has(kind)))
                TimelineView.add(legend, 'li', `key-${colour}`,
                                 colour === 'work' && !kinds.has('mpi') ? 'at work' : text);
        }
    }

    #layOut() {
        const {row: old} = this.chosen;

        this.rows.layOut();

        const row = this.rows.all.find(
            ({type, lane, strip}) => type === old?.type && lane === old.lane && strip === old.strip);
        this.sheet.style.height = `${this.rows.height + TimelinePainter.RULER}px`;
        this.choose(row ? {...this.chosen, row} : {});
    }

    #setOpen(lanes) {
        this.rows.open = new Set(lanes);
        this.#layOut();
    }

    #scrollTo(row, room = row.height) {
        const {scroller} = this;
        const lowest = row.top + room + TimelinePainter.RULER + 2 - scroller.clientHeight;

        scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), row.top - 2);
    }

    draw() {
        const {painter, scroller, since, until} = this;
        const {clientWidth, clientHeight, scrollTop} = scroller;

        if (clientWidth < 2 || !clientHeight)
            return;
        painter.canvas.style.height = `${clientHeight}px`;
        painter.readStyle();
        painter.draw(clientWidth, clientHeight, scrollTop);

        const [shown, count] = [painter.arrows.length, painter.messageCount].map(TimelineWords.count);
        this.status.textContent = `${TimelineWords.range(since, until)}` +
            (shown === count ? '' : `; ${shown} of ${count} arrows until you zoom in`);
    }

    showTip(lines, {clientX, clientY}) {
        const {tip} = this;

        tip.hidden = !lines.length;
        tip.replaceChildren();
        lines.forEach(line => TimelineView.add(tip, 'div', '', line));
        tip.style.left = `${Math.max(Math.min(clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
        tip.style.top = `${clientY + (clientY + tip.offsetHeight + 18 < innerHeight ? 18 : -tip.offsetHeight - 8)}px`;
    }

    setRange(since = this.model.since, until = this.model.until) {
        const {model} = this;
        const length = Math.min(Math.max(until - since, TimelineView.RANGE_MIN), model.until - model.since);

        this.since = Math.min(Math.max((since + until - length) / 2, model.since), model.until - length);
        this.until = this.since + length;
        this.draw();
    }

    zoom(factor, centre = (this.since + this.until) / 2) {
        const fixed = Math.max(centre, this.since);
        const scale = Math.max(1 / factor, TimelineView.RANGE_MIN / (this.until - this.since));

        this.setRange(fixed - (fixed - this.since) * scale, fixed + (this.until - fixed) * scale);
    }

    pan(share) {
        const shift = share * (this.until - this.since);

        this.setRange(this.since + shift, this.until + shift);
    }

    choose(found) {
        this.chosen = found;
        this.details.textContent = TimelineView.describe(found).join(' · ');
        this.draw();
    }

    fitChoice() {
        const {start, end} = this.chosen.slice ?? {};

        if (end > start)
            this.setRange(start - (end - start) / 8, end + (end - start) / 8);
    }

    #reveal(lane) {
        this.rows.listed.add(lane);
        this.#setOpen([...this.rows.open, lane]);

        const rows = this.rows.byLane.get(lane);
        this.#scrollTo(rows[0], rows.at(-1).top + rows.at(-1).height - rows[0].top);
        this.choose({row: rows[0]});
    }

    toggleChoice() {
        const {lane, type} = this.chosen.row ?? {};

        if (type === 'lane' && this.rows.open.delete(lane))
            this.#layOut();
        else if (type === 'lane')
            this.#setOpen([...this.rows.open, lane]);
        else if (type === 'thin')
            this.#reveal(lane);
    }

    stepRow(direction) {
        const rows = this.rows.all.filter(({type}) => type !== 'heading');
        const row = rows[Math.max(rows.indexOf(this.chosen.row) + direction, 0)] ?? rows.at(-1);

        this.#scrollTo(row);
        this.choose({row});
    }

    /* A lane's own row steps through its waits, if it has any. */
    stepSlice(direction) {
        const {row, slice: old} = this.chosen;
        const strips = row ? TimelineRows.strips(row) : [];
        const strip = this.chosen.strip ?? strips.find(({kind}) => kind === 'waits') ?? strips[0];
        const slices = strip?.slices ?? [];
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
            this.#reveal(lane);
    }
}

/* Returns an object whose show({rank, since_s, until_s}) opens a rank, and zooms to a time. */
function drawTimeline(container, data) {
    const model = new TimelineModel(data);
    const view = model.lanes.length ? new TimelineView(container, model) : null;

    container.classList.add('timeline');
    if (!view)
        TimelineView.add(container, 'p', 'empty',
                         'The recording has no timeline for these ranks and this time.');
    if (data.summary.length)
        TimelineView.add(container, 'p', 'summary', `This timeline is summarised. ${data.summary.join(' ')}`);
    if (data.omissions.length)
        TimelineView.add(container, 'p', 'note', data.omissions.join(' '));
    return {show: place => view?.show(place)};
}
