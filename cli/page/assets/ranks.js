/* Time by rank: a bar for each of a few ranks, or a thin column for each of many. */
/* global dom, words */
/* exported RankChart */
'use strict';

class RankChart {
    constructor(view) {
        this.rows = view.rows;
        this.longest = Math.max(...this.rows.map(
            row => this.partsOf(row).reduce((sum, [, seconds]) => sum + seconds, 0))) || 1;
        this.readout = dom.make('p.readout', {role: 'status'});
    }

    /* Each is [the class that has its colour, seconds, what they are]. */
    partsOf(row) {
        if (row.compute_s === null)
            return [['unmeasured', row.wall_s, 'with no MPI measured']];
        return [['computing', row.compute_s, 'outside MPI'],
                ['communicating', row.mpi_s, 'in MPI']];
    }

    spell(row) {
        const parts = this.partsOf(row).map(([, time, what]) => `${words.seconds(time)} ${what}`);

        return `Rank ${row.rank} on ${row.host}: ${parts.join(', ')}`;
    }

    draw() {
        const kinds = new Map(this.rows.flatMap(row => this.partsOf(row)).map(
            ([colour, , what]) => [colour, `Time ${what}`]));

        return dom.make('div.rank-chart', {},
            this.rows.length <= 16 ? this.rows.map(row => this.makeBar(row)) : this.makeColumns(),
            dom.legend([...kinds]));
    }

    makeBar(row) {
        return dom.make('div.rank-bar', {'role': 'img', 'aria-label': this.spell(row),
                                         'title': this.spell(row)},
            dom.make('span', {}, `rank ${row.rank}`),
            dom.make('div', {}, this.partsOf(row).map(([colour, seconds]) => dom.make(
                `span.${colour}`, {style: {width: dom.percent(seconds / this.longest)}},
                seconds > 0.08 * this.longest && words.seconds(seconds)))));
    }

    makeColumns() {
        const last = this.rows.length - 1;
        const busiest = this.rows.reduce((a, b) => b.compute_s > a.compute_s ? b : a);
        const move = step => () => this.point(this.index + step);

        this.canvas = dom.make('canvas');
        this.cursor = dom.make('div.cursor');

        const plot = dom.make('div.plot', {
            'tabindex': 0, 'role': 'application',
            'aria-label': 'Time by rank. The arrow keys choose a rank.',
            'onmousemove': event => {
                const box = plot.getBoundingClientRect();

                this.point(Math.floor((event.clientX - box.left) / box.width * (last + 1)));
            },
            'onkeydown': dom.keys({ArrowLeft: move(-1), ArrowRight: move(1), PageUp: move(-32),
                                   PageDown: move(32), Home: move(-last), End: move(last)}),
        }, this.canvas, this.cursor);

        new ResizeObserver(() => this.paint()).observe(plot);
        document.addEventListener('themechange', () => this.paint());
        this.point(this.rows.indexOf(busiest));
        return [dom.make('div.rank-columns', {},
            dom.make('div.axis.upright', {}, [1, 0.5, 0].map(
                share => dom.make('span', {}, words.seconds(share * this.longest)))),
            plot,
            dom.make('div.axis.level', {}, [0, 0.25, 0.5, 0.75, 1].map(share =>
                dom.make('span', {}, `rank ${this.rows[Math.round(share * last)].rank}`)))),
        this.readout];
    }

    /* Where ranks share a pixel, it shows the one that works most, so that no straggler hides. */
    paint() {
        const width = this.canvas.width = Math.round(this.canvas.clientWidth * devicePixelRatio);
        const height = this.canvas.height = Math.round(this.canvas.clientHeight * devicePixelRatio);
        const context = this.canvas.getContext('2d');
        const style = getComputedStyle(this.canvas);
        const colours = {computing: style.getPropertyValue('--compute'),
                         communicating: style.getPropertyValue('--mpi'),
                         unmeasured: style.getPropertyValue('--grey')};
        const band = width / this.rows.length;
        const columns = new Map();

        this.rows.forEach((row, index) => {
            const left = Math.floor(index * band);
            const size = Math.max(Math.floor((index + 1) * band) - left - (band > 5), 1);

            if (!columns.has(left) || row.compute_s > columns.get(left).row.compute_s)
                columns.set(left, {row, size});
        });
        for (const [left, {row, size}] of columns) {
            let top = height;

            for (const [colour, seconds] of this.partsOf(row)) {
                top -= seconds / this.longest * height;
                context.fillStyle = colours[colour];
                context.fillRect(left, top, size, seconds / this.longest * height);
            }
        }
    }

    point(index) {
        this.index = Math.max(0, Math.min(index, this.rows.length - 1));
        this.cursor.style.left = dom.percent((this.index + 0.5) / this.rows.length);
        this.readout.textContent = this.spell(this.rows[this.index]);
    }

    markRank(rank) {
        const index = this.rows.findIndex(row => row.rank === rank);

        if (this.cursor && index >= 0)
            this.point(index);
    }
}
