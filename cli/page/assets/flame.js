/* The flame graph, with the root on top. Frames are elements, so names can be selected and read. */
/* global dom, words, CallTree */
/* exported FlameGraph */
'use strict';

class FlameGraph {
    /* `views` are the trees to choose from: [title, view]. */
    constructor(views) {
        this.views = views;
        this.matches = null;
        this.rowHeight = 20;
        this.narrowest = 0.002; /* Of the width. Narrower frames appear on zooming in. */
        this.charactersAcross = document.querySelector('main').clientWidth / 7.5;
        this.frames = new Map();
        this.graph = dom.make('div.frames', {
            'role': 'tree', 'aria-label': 'Flame graph', 'onkeydown': this.keys(),
            'onmouseleave': () => this.describe(this.current),
        });
        this.readout = dom.make('p.readout');
        this.found = dom.make('span.found', {role: 'status'});
        this.resetButton = dom.button('Reset zoom', () => this.zoomAndFocus(this.tree.root));
    }

    draw() {
        const search = dom.search('Search functions', matches => {
            this.matches = matches;
            this.drawFrames();
        });

        search.addEventListener('keydown', dom.keys({Enter: () => this.zoomToNextMatch()}));
        this.show(this.views[0][1]);
        return dom.make('div.flame', {},
            dom.make('div.tools', {},
                this.views.length > 1 && dom.choice('Widths', this.views, view => this.show(view)),
                search, this.resetButton, this.found),
            this.readout,
            dom.make('div.scroller', {}, this.graph),
            dom.legend([['own', 'The program and its libraries'], ['in-mpi', 'MPI'],
                        ['other', 'Kernel, or unknown'], ['match', 'Found']]),
            dom.make('p.hint', {}, 'Click a frame or press Enter to zoom, and Escape to zoom ' +
                     'out. The arrow keys move. In the search field, Enter finds the next match.'));
    }

    show(view) {
        this.view = view;
        this.tree = new CallTree(view);
        for (const node of this.tree.nodes) {
            const isMpi = /^P?MPI_/.test(node.name) || node.parent && node.parent.kind === 'in-mpi';
            const isOwn = node.parent && !/^[[(]/.test(node.name);

            node.kind = isMpi ? 'in-mpi' : isOwn ? 'own' : 'other';
        }
        this.zoom(this.tree.root);
    }

    zoom(node) {
        this.top = this.current = node;
        this.resetButton.disabled = !node.parent;
        this.drawFrames();
    }

    zoomAndFocus(node) {
        this.zoom(node);
        this.focus(node);
    }

    zoomToNextMatch() {
        const found = this.findMatches().sort((a, b) => b.weight - a.weight);

        if (found.length) {
            this.zoom(found[(found.indexOf(this.top) + 1) % found.length]);
            this.frames.get(this.top).scrollIntoView({block: 'nearest'});
        }
    }

    /* Those inside another match are left out, so that no time counts twice. */
    findMatches() {
        const covered = new Set();

        return this.tree.nodes.filter(node => {
            const isInside = covered.has(node.parent);

            if (isInside || this.isMatch(node))
                covered.add(node);
            return covered.has(node) && !isInside;
        });
    }

    isMatch(node) {
        return Boolean(this.matches && node.parent && this.matches(node.name));
    }

    /* Returns [node, left, width] for each frame. The callers of the top one fill the width. */
    layOut() {
        const places = [[this.top, 0, 1]];

        for (const [node, start] of places) {
            let left = start;

            for (const child of node.children) {
                const width = child.weight / this.top.weight;

                if (width >= this.narrowest)
                    places.push([child, left, width]);
                left += width;
            }
        }
        for (let node = this.top.parent; node; node = node.parent)
            places.unshift([node, 0, 1]);
        return places;
    }

    drawFrames() {
        const places = this.layOut();
        const depth = places[places.length - 1][0].depth;

        this.frames = new Map(places.map(place => [place[0], this.makeFrame(...place)]));
        dom.fill(this.graph, [...this.frames.values()]);
        this.graph.style.height = `${(depth + 1) * this.rowHeight}px`;
        this.graph.classList.toggle('searching', this.matches !== null);
        this.describe(this.current);
        this.found.textContent = this.matches ? this.spellMatches() : '';
    }

    spellMatches() {
        const found = this.findMatches();
        const time = found.reduce((sum, node) => sum + node.weight, 0);

        return found.length ? `${this.spellTime(time)} in ${words.plural(found.length, 'place')}`
                            : 'Nothing found';
    }

    spellTime(seconds) {
        const share = seconds / this.tree.root.weight || 0;

        return `${words.seconds(seconds)} (${words.fraction(share)})`;
    }

    makeFrame(node, left, width) {
        const frame = dom.make(`div.frame.${this.isMatch(node) ? 'match' : node.kind}`, {
            'role': 'treeitem',
            'tabindex': node === this.current ? 0 : -1,
            'title': node.name,
            'aria-level': node.depth + 1,
            'aria-label': `${node.name}, ${this.spellTime(node.weight)}`,
            'style': {left: dom.percent(left), width: dom.percent(width),
                      top: `${node.depth * this.rowHeight}px`},
            'onclick': () => this.zoomAndFocus(node),
            'onmouseenter': () => this.describe(node),
        }, width > 0.025 && this.shorten(node.name, width * this.charactersAcross));

        frame.classList.toggle('caller', node.depth < this.top.depth);
        return frame;
    }

    /* Gives up template arguments, and then namespaces, as far as the room demands. */
    shorten(name, room) {
        const parts = name.length > room ? name.replace(/<.*>/, '<…>').split('::') : [name];

        while (parts.length > 1 && parts.join('::').length > room)
            parts.shift();
        return parts.join('::');
    }

    describe(node) {
        const row = node.row || {};
        const isEstimate = this.view.estimates.has(row);
        const own = 'self_s' in row ? row.self_s : row.self_cpu_s;

        dom.fill(this.readout, dom.make('b', {}, this.shorten(node.name, 100)),
            ` ${isEstimate ? '~' : ''}${this.spellTime(node.weight)}`,
            typeof own === 'number' && `, of which its own ${words.seconds(own)}`,
            'calls' in row && `, in ${words.plural(row.calls, 'call')}`);
    }

    keys() {
        const beside = step => {
            const level = [...this.frames.keys()].filter(node => node.depth === this.current.depth);

            this.focus(level[level.indexOf(this.current) + step]);
        };

        return dom.keys({
            ArrowUp: () => this.focus(this.current.parent),
            ArrowDown: () => this.focus(this.current.children.find(node => this.frames.has(node))),
            ArrowLeft: () => beside(-1),
            ArrowRight: () => beside(1),
            Enter: () => this.zoomAndFocus(this.current),
            Escape: () => this.zoomAndFocus(this.tree.root),
        });
    }

    focus(node) {
        const frame = this.frames.get(node);

        if (!frame)
            return;
        this.frames.get(this.current).tabIndex = -1;
        this.current = node;
        frame.tabIndex = 0;
        frame.focus();
        this.describe(node);
    }
}
