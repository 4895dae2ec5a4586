/* Which parts the page has, in which order, and what each says. */
/* global dom, words, drawTimeline, FlameGraph, MessageMatrix, RankChart, RowTable, TreeTable */
/* exported Sections */
'use strict';

/* The order of the page. Views that are not named here follow these. */
const SECTION_TITLES = new Map([
    ['findings', 'Findings'],
    ['ranks', 'Time by rank'],
    ['flame', 'Flame graph'],
    ['hotspots', 'Hotspots'],
    ['samples', 'Call tree, sampled'],
    ['tree', 'Call tree, measured'],
    ['messages', 'Messages'],
    ['timeline', 'Timeline'],
    ['waits', 'Waits'],
    ['critical-path', 'Critical path'],
    ['mpi', 'MPI calls'],
    ['regions', 'Regions'],
    ['gpu', 'GPUs'],
    ['gpu-paths', 'GPU work by caller'],
    ['gpu-calls', 'GPU runtime calls'],
    ['io', 'Files'],
    ['memory', 'Memory'],
    ['counters', 'Counters'],
    ['sched', 'Scheduler'],
    ['noise', 'Noise'],
    ['marks', 'Marks'],
    ['stacks', 'Last stacks'],
    ['hang', 'Stacks at the hang'],
    ['efficiency', 'Efficiency'],
    ['processes', 'Processes'],
    ['clocks', 'Clocks'],
    ['job', 'Job'],
]);

class Sections {
    constructor(report, timelineData) {
        this.report = report;
        this.timelineData = timelineData;
        this.markers = new Map(); /* By section: functions that point out a rank there. */
        this.names = [...new Set([...SECTION_TITLES.keys(), ...report.views.keys()])]
            .filter(name => this.has(name));
    }

    has(name) {
        const {report} = this;
        const view = report.views.get(name);

        if (name === 'flame')
            return this.trees().length > 0;
        if (name === 'timeline')
            return this.timelineData !== null;
        if (!view || !report.is_whole || name === 'findings' || name === 'sources')
            return Boolean(view);
        if (name === 'efficiency' && report.filled('ranks'))
            return false;
        /* With nothing else measured, these two would repeat the table of MPI calls. */
        if (name === 'tree' || name === 'regions')
            return view.rows.some(row => row.kind !== 'mpi');
        return view.rows.length > (name === 'clocks' ? 1 : 0);
    }

    trees() {
        return [['Sampled CPU time', 'samples'], ['Measured calls', 'tree']]
            .map(([title, name]) => [title, this.report.filled(name)])
            .filter(([, view]) => view && view.is_tree && !view.is_split);
    }

    titleOf(name) {
        if (name === 'sources')
            return this.report.is_whole ? 'What was not collected' : 'Sources';
        return SECTION_TITLES.get(name) || name;
    }

    /* Appends the sections. Each is in the document before it is filled, and so has a width. */
    draw(parent) {
        for (const name of this.names) {
            const section = parent.appendChild(dom.make('section', {
                'id': name, 'tabindex': -1, 'aria-label': this.titleOf(name),
            }, dom.make('h2', {}, this.titleOf(name))));
            const body = section.appendChild(dom.make('div'));

            this.markers.set(name, []);
            if (name === 'timeline')
                this.addTimeline(body);
            else
                dom.fill(body, this.makeBody(name));
        }
    }

    addTimeline(body) {
        const timeline = drawTimeline(body, this.timelineData);

        this.markers.get('timeline').push(rank => timeline.show({rank}));
        if (this.report.selects_window)
            body.before(dom.make('p.about', {}, 'The timeline shows the part of the run that ' +
                '--since and --until chose. The rest of the page is of the whole run.'));
    }

    makeBody(name) {
        const view = this.report.views.get(name);

        if (name === 'flame')
            return [dom.make('p.about', {}, 'Callers stand above their callees. A frame is as ' +
                             'wide as its time, summed over all threads.'),
                    new FlameGraph(this.trees()).draw()];
        if (name === 'findings')
            return this.makeFindings(view);
        if (name === 'sources' && this.report.is_whole)
            return this.makeGaps(view);
        return [dom.make('p.about', {}, words.sentence(view.description)),
                this.report.is_whole && view.alerts.map(text => dom.make('p.alert', {}, text)),
                view.rows.length ? this.makeFigures(view) : dom.make('p', {}, 'There are no rows.'),
                this.makeRemarks(view)].flat();
    }

    makeFigures(view) {
        const ranks = this.report.filled('ranks');
        const table = this.marked(view, view.is_tree && !view.is_split ? new TreeTable(view)
                                                                       : new RowTable(view));

        if (view.name === 'ranks')
            return [this.makeEfficiency(), this.marked(view, new RankChart(view)), table];
        if (view.matrix && view.matrix.rows.length) {
            const hasAll = ranks && !this.report.selects_ranks;
            const count = hasAll ? ranks.rows[ranks.rows.length - 1].rank + 1 : 0;
            const matrix = new MessageMatrix(view.matrix, count);

            return [dom.make('div.beside', {}, matrix.draw(), table)];
        }
        return [table];
    }

    /* Draws a figure in which a finding can point out a rank. */
    marked(view, figure) {
        this.markers.get(view.name).push(rank => figure.markRank(rank));
        return figure.draw();
    }

    makeEfficiency() {
        const view = this.report.filled('efficiency');
        const titles = {parallel: 'Parallel efficiency', load_balance: 'Load balance',
                        communication: 'Communication efficiency'};

        return view && dom.make('div.tiles', {}, view.rows.filter(row => row.value !== null).map(
            ({metric, value, meaning}) => dom.make('div', {'data-metric': metric},
                dom.make('b', {title: value}, words.fraction(value)),
                titles[metric] || words.label(metric),
                dom.make('small', {}, meaning))));
    }

    makeRemarks(view) {
        const {alerts, warnings, notes, views} = this.report;
        const clocks = views.get('clocks');
        const told = [...alerts, ...warnings, ...notes];

        /* Every view tells how well the clocks are aligned, and once is enough. */
        if (clocks && clocks !== view)
            told.push(...clocks.notes);

        return [...view.remarks, ...view.notes.filter(note => !told.includes(note)),
                ...view.estimates.size ? ['A ~ marks an estimate.'] : [], ...this.spellCuts(view)]
            .map(text => dom.make('p.hint', {}, text));
    }

    spellCuts(view) {
        const step = view.matrix ? view.matrix.step : 1;

        return [
            view.cut && `The page holds ${words.count(view.rows.length)} of ` +
                `${words.plural(view.row_count, 'row')}: ${view.cut}. ` +
                `\`perfd report --view ${view.name} --format csv\` has them all.`,
            step > 1 && `Each cell of the heat map sums ${step} senders by ${step} receivers.`,
        ].filter(Boolean);
    }

    makeFindings(view) {
        return [view.rows.length
            ? dom.make('ol.findings', {}, view.rows.map(row => this.makeFinding(row)))
            : dom.make('p.all-clear', {},
                       'perfd found nothing that costs a notable part of the run.')];
    }

    makeFinding({kind, cost_s, rank, view, text}) {
        const places = new Set([view, ...rank === null ? [] : ['ranks', 'timeline']]);
        const links = [...places].filter(name => this.names.includes(name)).map(name => dom.make(
            'a', {href: `#${name}`, onclick: () => this.pointOut(name, rank)},
            name === 'timeline' ? `Rank ${rank} on the timeline` : this.titleOf(name)));

        return dom.make('li', {},
            dom.make('div.cost', {},
                cost_s !== null && dom.make('b', {title: cost_s}, words.seconds(cost_s)),
                dom.make('small', {}, `${cost_s === null ? '' : 'lost to '}${words.label(kind)}`)),
            dom.make('div', {}, dom.make('p', {}, text),
                links.length > 0 && dom.make('p.evidence', {}, 'Evidence:', links)));
    }

    pointOut(name, rank) {
        for (const mark of this.markers.get(name))
            mark(rank);
    }

    /* What the recording lacks, and then what the page leaves out of the recording. */
    makeGaps(sources) {
        const views = [...this.report.views.values()];
        const list = (title, items) => items.length > 0 && [
            title && dom.make('h3', {}, title),
            dom.make('ul', {}, items.map(item => dom.make('li', {}, item)))];
        const named = (view, texts) => texts.map(
            text => [dom.make('b', {}, `${this.titleOf(view.name)}. `), text]);
        const isWhole = row => row.state === 'on' && !row.lost;

        sources.rows.sort((a, b) => isWhole(a) - isWhole(b));
        return [
            list(null, [...this.report.warnings, ...this.report.notes]),
            sources.rows.length > 0 && [dom.make('h3', {}, 'Sources'),
                                        this.marked(sources, new RowTable(sources))],
            list('Parts with nothing to show', views.filter(view => !view.rows.length)
                .flatMap(view => named(view, view.remarks))),
            list('How this page was made to fit', [
                ...views.flatMap(view => named(view, this.spellCuts(view))),
                ...this.report.views.has('critical-path') ? [] : named({name: 'critical-path'}, [
                    'The timeline is too long to trace it here. ' +
                    '`perfd report --view critical-path` does.'])]),
        ];
    }
}
