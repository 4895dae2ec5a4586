/* The message matrix as a heat map, with a row for each sender and a column for each receiver. */
/* global dom, words */
/* exported MessageMatrix */
'use strict';

class MessageMatrix {
    /* A cell of `matrix` is a block of `step` senders by `step` receivers. */
    constructor(matrix, rankCount) {
        this.step = matrix.step;
        this.blocks = matrix.rows;
        this.rankCount = rankCount;
        this.side = this.blocks.reduce(
            (side, block) => Math.max(side, block.sender / this.step + 1,
                                      block.receiver / this.step + 1),
            Math.min(Math.ceil(rankCount / this.step), 128));
        this.measure = 'bytes';
        this.canvas = dom.make('canvas', {width: this.side, height: this.side});
        this.values = dom.make('div.values');
        this.cursor = dom.make('div.cursor');
        this.scale = dom.make('div.scale');
        this.readout = dom.make('p.readout', {role: 'status'});
    }

    draw() {
        const largest = this.blocks.reduce((a, b) => b.bytes > a.bytes ? b : a);
        const choice = dom.choice('Colour by', [['Bytes', 'bytes'], ['Messages', 'messages']],
            measure => {
                this.measure = measure;
                this.paint();
            });

        document.addEventListener('themechange', () => this.paint());
        this.paint();
        this.point(largest.sender / this.step, largest.receiver / this.step);
        return dom.make('div.matrix', {},
            dom.make('div.tools', {}, choice),
            dom.make('div.grid', {},
                dom.make('span.receivers', {}, 'receiver'), this.makeAxis('left'),
                dom.make('span.senders', {}, 'sender'), this.makeAxis('top'),
                this.makePlot(), this.scale),
            this.readout);
    }

    makeAxis(edge) {
        const every = 2 ** Math.max(0, Math.ceil(Math.log2(this.side / 8)));
        const ticks = Array.from({length: Math.ceil(this.side / every)}, (_, i) => i * every);

        return dom.make(`div.ticks.along-${edge}`, {}, ticks.map(index => dom.make(
            'span', {style: {[edge]: dom.percent((index + 0.5) / this.side)}},
            String(index * this.step))));
    }

    makePlot() {
        const move = (down, right) => () => this.point(this.row + down, this.column + right);
        const size = `${Math.min(Math.max(this.side * 72, 216), 512)}px`;
        const plot = dom.make('div.plot', {
            'tabindex': 0, 'role': 'application', 'style': {width: size},
            'aria-label': 'Message matrix. The arrow keys choose a sender and a receiver.',
            'onkeydown': dom.keys({ArrowUp: move(-1, 0), ArrowDown: move(1, 0),
                                   ArrowLeft: move(0, -1), ArrowRight: move(0, 1)}),
            'onmousemove': event => {
                const box = plot.getBoundingClientRect();

                this.point(Math.floor((event.clientY - box.top) / box.height * this.side),
                           Math.floor((event.clientX - box.left) / box.width * this.side));
            },
        }, this.canvas, this.values, this.cursor);

        return plot;
    }

    spellAmount(amount) {
        return this.measure === 'bytes' ? words.bytes(amount) : words.count(amount);
    }

    /* Returns how hot an amount is, from 0 to 1. Amounts far apart get a logarithmic scale. */
    drawScale() {
        const amounts = this.blocks.map(block => block[this.measure]).filter(amount => amount > 0);
        const [least, most] = [Math.min(...amounts), Math.max(...amounts, 1)];
        const isLogarithmic = most > 100 * least;

        dom.fill(this.scale, dom.make('i'), dom.make('div.axis.upright', {},
            dom.make('span', {}, this.spellAmount(most)),
            isLogarithmic && dom.make('span', {}, 'log scale'),
            dom.make('span', {}, this.spellAmount(isLogarithmic ? least : 0))));
        return amount => isLogarithmic
            ? Math.log(Math.max(amount, least) / least) / Math.log(most / least) : amount / most;
    }

    /* Returns the theme's colours from cold to hot, as 256 pixels. */
    readRamp() {
        const context = dom.make('canvas', {width: 256, height: 1}).getContext('2d');
        const style = getComputedStyle(document.documentElement);

        context.fillStyle = context.createLinearGradient(0, 0, 256, 0);
        ['--heat-low', '--heat-middle', '--heat-high'].forEach((name, index) =>
            context.fillStyle.addColorStop(index / 2, style.getPropertyValue(name)));
        context.fillRect(0, 0, 256, 1);
        return context.getImageData(0, 0, 256, 1).data;
    }

    paint() {
        const heatOf = this.drawScale();
        const ramp = this.readRamp();
        const image = new ImageData(this.side, this.side);

        dom.fill(this.values);
        for (const block of this.blocks) {
            const [row, column] = [block.sender / this.step, block.receiver / this.step];
            const shade = 4 * Math.round(255 * heatOf(block[this.measure]));

            image.data.set(ramp.subarray(shade, shade + 4), 4 * (row * this.side + column));
            if (this.side <= 8) {
                const tag = ramp[shade + 1] > 135 ? 'span.on-light' : 'span.on-dark';

                this.values.append(dom.make(tag, {style: this.placeOf(row, column)},
                                            this.spellAmount(block[this.measure])));
            }
        }
        this.canvas.getContext('2d').putImageData(image, 0, 0);
    }

    placeOf(row, column) {
        return {top: dom.percent(row / this.side), left: dom.percent(column / this.side),
                width: dom.percent(1 / this.side), height: dom.percent(1 / this.side)};
    }

    spellRanks(index) {
        const first = index * this.step;
        const end = first < this.rankCount ? this.rankCount : Infinity;
        const last = Math.min(first + this.step, end) - 1;

        return last > first ? `ranks ${first}–${last}` : `rank ${first}`;
    }

    point(row, column) {
        [this.row, this.column] = [row, column].map(
            index => Math.max(0, Math.min(index, this.side - 1)));

        const block = this.blocks.find(({sender, receiver}) =>
            sender === this.row * this.step && receiver === this.column * this.step);
        const sent = !block ? 'nothing'
            : `${words.bytes(block.bytes)} in ${words.plural(block.messages, 'message')}`;

        Object.assign(this.cursor.style, this.placeOf(this.row, this.column));
        this.readout.textContent =
            `From ${this.spellRanks(this.row)} to ${this.spellRanks(this.column)}: ${sent}`;
    }
}
