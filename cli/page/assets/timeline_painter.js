/* Draws the rows that are in view: the ruler, titles, slices, counters and arrows. */
/* global SLICE_COLOURS, SLICE_STRIPES, STRIP_HEIGHT, TimelineRaster, TimelineRows,
   timelineWords */
/* exported TimelinePainter */
'use strict';

const RULER_HEIGHT = 22;
const ARROWS_MAX = 120;
const CAPTION_WIDTH_MIN = 28;
const LETTER_WIDTH = 7;

class TimelinePainter {
    constructor(canvas, view) {
        Object.assign(this, {canvas, view});
        this.context = canvas.getContext('2d');
        this.arrows = [];
        this.layerKey = [];
    }

    readStyle() {
        const style = getComputedStyle(this.canvas);
        const names = [...SLICE_COLOURS, ...Object.values(SLICE_STRIPES), 'ink', 'text', 'muted',
                       'line', 'paper', 'track', 'accent', 'area', 'on-wait', 'mixed-work'];

        this.font = style.fontFamily;
        this.style = {};
        this.colours = {};
        for (const name of names) {
            /* The canvas spells any opaque colour as #rrggbb. */
            this.context.fillStyle = style.getPropertyValue(`--timeline-${name}`);
            this.style[name] = this.context.fillStyle;
            this.colours[name] = [1, 3, 5].map(
                i => parseInt(this.style[name].slice(i, i + 2), 16));
        }
    }

    xOf(time) {
        const {since, until} = this.view;

        return this.gutter + (time - since) / (until - since) * (this.width - this.gutter);
    }

    timeAt(x) {
        const {since, until} = this.view;

        return since + (x - this.gutter) / (this.width - this.gutter) * (until - since);
    }

    yOf(row) {
        return row.top - this.scrolled + RULER_HEIGHT;
    }

    fill(colour, ...rectangle) {
        this.context.fillStyle = this.style[colour];
        this.context.fillRect(...rectangle);
    }

    write(text, x, y, room, colour, font = '11px') {
        const {context} = this;

        context.font = `${font} ${this.font}`;
        context.fillStyle = this.style[colour];

        const width = context.measureText(text).width;
        const kept = Math.floor(text.length * room / width) - 2;
        if (width <= room || kept > 1)
            context.fillText(width <= room ? text : `${text.slice(0, kept)}…`, x, y + 0.5, room);
    }

    ticks() {
        const {since, until} = this.view;
        const least = Math.max((until - since) * 110 / (this.width - this.gutter), 1);
        const power = 10 ** Math.floor(Math.log10(least));
        const step = power * [1, 2, 5, 10].find(factor => factor * power >= least);
        const first = Math.ceil(since / step);

        return Array.from({length: Math.floor(until / step) - first + 1}, (_, i) => ({
            x: Math.round(this.xOf((first + i) * step)),
            text: timelineWords.moment((first + i) * step, step),
        }));
    }

    drawRuler(ticks) {
        this.fill('paper', 0, 0, this.width, RULER_HEIGHT);
        this.fill('line', 0, RULER_HEIGHT - 1, this.width, 1);
        for (const {x, text} of ticks) {
            this.fill('muted', x, RULER_HEIGHT - 7, 1, 6);
            if (this.width - x > LETTER_WIDTH * text.length)
                this.write(text, x + 4, RULER_HEIGHT / 2, 110, 'muted');
        }
    }

    /* The result is kept, since it is slow to paint and a choice does not change it. */
    drawSlices(rows) {
        const {since, until, rows: {all}} = this.view;
        const scale = devicePixelRatio;
        const key = [since, until, all, scale, this.width, this.height, this.scrolled,
                     this.style.paper];

        if (key.some((part, i) => part !== this.layerKey[i]))
            this.layer = this.paintSlices(rows);
        this.layerKey = key;
        this.context.drawImage(this.layer, this.gutter, 0, this.layer.width / scale,
                               this.layer.height / scale);
    }

    paintSlices(rows) {
        const scale = devicePixelRatio;
        const {since, until} = this.view;
        const layer = document.createElement('canvas');

        layer.width = Math.round((this.width - this.gutter) * scale);
        layer.height = this.canvas.height;

        const image = new ImageData(layer.width, layer.height);
        const raster = new TimelineRaster(image, this.colours, scale, since, until);
        for (const row of rows) {
            const strips = TimelineRows.strips(row).filter(strip => !strip.levels);

            if (!strips.length || row.kind === 'marks')
                continue;
            if (row.type === 'lane' || row.type === 'thin')
                raster.addSummary(strips);
            else
                strips.forEach(strip => raster.addStrip(strip));
            raster.paint(this.yOf(row), row.height);
        }
        layer.getContext('2d').putImageData(image, 0, 0);
        return layer;
    }

    /* Where a slice is, as far as it is in view. */
    edges({start, end}) {
        return [Math.max(this.xOf(start), this.gutter), Math.min(this.xOf(end), this.width)];
    }

    drawCaptions(row) {
        const y = this.yOf(row);

        row.strip.each(this.view.since, this.view.until, slice => {
            const [left, right] = this.edges(slice);

            if (slice.parts || right - left < 4)
                return;
            this.fill('paper', Math.round(right) - 0.5, y, 0.5, row.height);
            if (right - left < CAPTION_WIDTH_MIN || row.kind === 'scheduler')
                return;
            this.write(timelineWords.caption(slice, (right - left) / LETTER_WIDTH), left + 4,
                       y + row.height / 2, right - left - 7,
                       row.kind === 'waits' ? 'on-wait' : 'ink');
        });
    }

    drawMarks(row) {
        const y = this.yOf(row);
        const marks = [];
        let limit = this.width + 1;

        row.strip.each(this.view.since, this.view.until, slice => marks.push(slice));
        for (const mark of marks.reverse()) {
            const x = Math.round(this.edges(mark)[0]);

            if (x === limit)
                continue;
            this.fill('accent', x - 1, y, 2, row.height);
            if (mark.label && limit - x > CAPTION_WIDTH_MIN)
                this.write(mark.label.text, x + 4, y + row.height / 2, limit - x - 8, 'text');
            limit = x;
        }
    }

    /* The scale is that of the whole run, and includes zero. */
    drawCounter(row) {
        const {strip} = row;
        const low = strip.levels.reduce((one, other) => Math.min(one, other), 0);
        const high = strip.levels.reduce((one, other) => Math.max(one, other), 0);
        const bottom = this.yOf(row) + row.height - 1;
        const yOf = level => bottom - (row.height - 2) * (level - low) / (high - low || 1);

        strip.each(this.view.since, this.view.until, slice => {
            const [left, right] = this.edges(slice).map(Math.round);
            const width = Math.max(right - left, 1);

            this.fill('area', left, yOf(slice.level), width, yOf(0) - yOf(slice.level));
            this.fill('accent', left, yOf(slice.level) - 0.5, width, 1);
        });
        this.write(`up to ${timelineWords.level(strip, high)}`, 26, this.yOf(row) + 19,
                   this.gutter - 32, 'muted', '10px');
    }

    drawTitle(row) {
        const y = this.yOf(row);
        const middle = y + row.height / 2;
        const room = this.gutter - 32;

        if (row.type === 'lane') {
            const isOpen = this.view.rows.open.has(row.lane);
            const arrow = isOpen ? `M7 ${middle - 2}h9l-4.5 5z` : `M9 ${middle - 4.5}v9l5 -4.5z`;

            this.write(row.title, 22, middle, room, 'text', '600 12px');
            this.context.fill(new Path2D(arrow));
        } else if (row.type === 'heading') {
            this.write(row.title, 22, middle, this.width - 32, 'text');
        } else if (row.type === 'thin' && !row.continues) {
            this.fill('muted', this.gutter - 6, y, 6, 1);
            this.write(row.title, 26, y + 5, room, 'muted');
        } else if (!row.continues) {
            this.write(row.title, 26, row.kind === 'counter' ? y + 7 : middle, room, 'muted');
        }
    }

    /* Of too many, it takes the longest receive in each stretch of the view. */
    chooseMessages() {
        const {since, until, model, showsMessages} = this.view;
        const all = !showsMessages ? [] : model.messages.filter(message => (
            message.end >= since && message.start <= until && message.sender !== message.receiver));
        const longest = new Map();

        this.messageCount = all.length;
        if (all.length <= ARROWS_MAX)
            return all;
        for (const message of all) {
            const stretch = Math.floor((message.end - since) / (until - since) * ARROWS_MAX / 4);

            if (!longest.has(stretch) || longest.get(stretch).receiveTime < message.receiveTime)
                longest.set(stretch, message);
        }
        return [...longest.values()];
    }

    drawArrow({from, to}) {
        const {context} = this;
        const angle = Math.atan2(to.y - from.y, to.x - from.x);
        const path = new Path2D(`M${from.x} ${from.y}L${to.x} ${to.y}`);

        for (const turn of [-0.4, 0.4]) {
            path.moveTo(to.x, to.y);
            path.lineTo(to.x - 7 * Math.cos(angle + turn), to.y - 7 * Math.sin(angle + turn));
        }
        for (const [colour, width, alpha] of [['paper', 2.5, 0.4], ['text', 1, 0.8]]) {
            context.strokeStyle = this.style[colour];
            context.lineWidth = width;
            context.globalAlpha = alpha;
            context.stroke(path);
        }
    }

    drawArrows() {
        const pointOf = (thread, time) => {
            const row = this.view.rows.anchor(thread, time);

            return row && {x: this.xOf(time), y: this.yOf(row) + row.height / 2};
        };

        this.arrows = this.chooseMessages().map(message => ({
            message,
            from: pointOf(message.sender, message.start),
            to: pointOf(message.receiver, message.end),
        })).filter(({from, to}) => from && to);
        this.context.save();
        this.context.beginPath();
        this.context.rect(this.gutter, 0, this.width, this.height);
        this.context.clip();
        this.arrows.forEach(arrow => this.drawArrow(arrow));
        this.context.restore();
    }

    drawChoice() {
        const {row, slice} = this.view.chosen;
        const {context} = this;

        if (!row)
            return;
        this.fill('accent', 0, this.yOf(row) - 1, 3, row.height + 2);

        const [left, right] = slice ? this.edges(slice) : [1, 0];
        Object.assign(context, {strokeStyle: this.style.text, lineWidth: 2});
        if (left <= right)
            context.strokeRect(left, this.yOf(row), Math.max(right - left, 1), row.height);
    }

    draw(width, height, scrolled) {
        const {canvas, context} = this;
        const rows = this.view.rows.between(scrolled - STRIP_HEIGHT, scrolled + height);

        this.readStyle();
        Object.assign(this, {width, height, scrolled});
        this.gutter = Math.round(Math.min(170, width / 3));
        canvas.width = Math.round(width * devicePixelRatio);
        canvas.height = Math.round(height * devicePixelRatio);
        context.scale(devicePixelRatio, devicePixelRatio);
        context.textBaseline = 'middle';

        const ticks = this.ticks();
        for (const row of rows.filter(({type}) => type === 'lane'))
            this.fill('track', 0, this.yOf(row), width, row.height);
        ticks.forEach(({x}) => this.fill('track', x, 0, 1, height));
        this.drawSlices(rows);
        for (const row of rows) {
            this.drawTitle(row);
            if (row.kind === 'counter')
                this.drawCounter(row);
            else if (row.kind === 'marks')
                this.drawMarks(row);
            else if (row.strip)
                this.drawCaptions(row);
        }
        this.drawArrows();
        this.drawChoice();
        this.drawRuler(ticks);
    }

    /* The message whose arrow passes a point, or null. */
    messageAt(x, y) {
        const arrow = this.arrows.find(({from, to}) => {
            const [across, down] = [to.x - from.x, to.y - from.y];
            const along = ((x - from.x) * across + (y - from.y) * down) / (across ** 2 + down ** 2);

            return along >= 0 && along <= 1 &&
                   Math.hypot(from.x + along * across - x, from.y + along * down - y) <= 3;
        });

        return arrow ? arrow.message : null;
    }
}
