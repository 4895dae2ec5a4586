/* Reads what encoding.c wrote. A row becomes an object with the JSON report's names and values. */
/* exported Report, CallTree */
'use strict';

/* A name and, through its parents, those before it. A label is shown, but is no function. */
class CallPath {
    constructor(parent, name, isLabel) {
        Object.assign(this, {parent, name, isLabel});
    }

    steps() {
        const steps = [];

        for (let step = this; step.parent; step = step.parent)
            steps.push(step);
        return steps.reverse();
    }

    toString() {
        return this.steps().map(step => step.name).join(' › ');
    }
}

class Report {
    constructor(data) {
        const empty = new CallPath(null, '', false);

        Object.assign(this, data, {paths: [], views: new Map(), emptyPath: empty});
        for (const [parent, name, isLabel] of data.paths)
            this.paths.push(new CallPath(this.paths[parent] || empty, data.names[name], isLabel));
        for (const view of data.views) {
            this.decode(view);
            if (view.matrix)
                this.decode(view.matrix);
            this.views.set(view.name, view);
        }
    }

    decodeCell(type, value) {
        if (value === null)
            return null;
        if (type === 'path')
            return this.paths[value] || this.emptyPath;
        return ['text', 'prose', 'file', 'ranks'].includes(type) ? this.names[value] : value;
    }

    /* `estimates` then maps a row to the names of its estimated cells. */
    decode(table) {
        table.rows = table.rows.map(cells => Object.fromEntries(table.columns.map(
            ({name, type}, index) => [name, this.decodeCell(type, cells[index])])));
        table.estimates = new Map();
        for (const [index, column] of table.estimated) {
            const row = table.rows[index];
            const others = table.estimates.get(row) || [];

            table.estimates.set(row, [...others, table.columns[column].name]);
        }
    }

    /* Returns the view if it has rows. */
    filled(name) {
        const view = this.views.get(name);

        return view && view.rows.length ? view : null;
    }
}

/*
 * The rows of a view that is a tree. A node has a name, a parent, children, a depth, a weight in
 * seconds, and a row unless the view has none for it. `nodes` has parents before their children.
 */
class CallTree {
    constructor(view) {
        this.measure = view.name === 'samples' ? 'total_cpu_s' : 'total_s';
        this.root = {name: 'all', parent: null, children: [], depth: 0, row: null};
        this.nodes = [this.root];
        this.byPath = new Map();
        for (const row of view.rows)
            this.nodeAt(row.path).row = row;
        for (const node of [...this.nodes].reverse()) {
            const inner = node.children.reduce((sum, child) => sum + child.weight, 0);

            /* A call that was only counted, or whose time is an estimate, must hold its callees. */
            node.weight = Math.max(inner, node.row && node.row[this.measure] || 0);
        }
    }

    nodeAt(path) {
        let node = this.root;

        for (const step of path.steps()) {
            if (!this.byPath.has(step)) {
                const child = {name: step.name, parent: node, children: [], depth: node.depth + 1,
                               row: null};

                node.children.push(child);
                this.nodes.push(child);
                this.byPath.set(step, child);
            }
            node = this.byPath.get(step);
        }
        return node;
    }
}
