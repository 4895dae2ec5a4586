/* The timeline's mouse, touch and keys. */
/* global RULER_HEIGHT, TimelineRows, dom, timelineWords */
/* exported TIMELINE_HELP, TimelineInput */
'use strict';

const DRAG_PIXELS_MIN = 4;
const TIMELINE_HELP =
    'Drag or Ctrl+wheel to zoom, Shift+drag to pan, click a name to open it. Keys: + − 0 zoom, ' +
    '← → pan, ↑ ↓ choose a row, Enter opens it, n and p step through it, f fits the choice.';

class TimelineInput {
    constructor(view) {
        const {canvas} = view.painter;

        Object.assign(this, {view, painter: view.painter, drag: null});
        canvas.addEventListener('pointerdown', event => this.press(event));
        canvas.addEventListener('pointermove', event => this.move(event));
        canvas.addEventListener('pointerup', event => this.release(event));
        canvas.addEventListener('pointercancel', () => this.endDrag());
        canvas.addEventListener('pointerleave', () => { view.tip.hidden = true; });
        canvas.addEventListener('dblclick', () => view.fitChoice());
        canvas.addEventListener('wheel', event => this.turn(event), {passive: false});
        view.scroller.addEventListener('keydown', TimelineInput.keys(view));
    }

    /* What is under the pointer. In a lane's own row a wait comes first, then the deepest call. */
    find({offsetX: x, offsetY: y}) {
        const {painter} = this;
        const top = y - RULER_HEIGHT + painter.scrolled;
        const [row] = y < RULER_HEIGHT ? [] : this.view.rows.between(top, top);

        if (!row || x < painter.gutter)
            return {row};

        const time = painter.timeAt(x);
        const kinds = ['waits', 'gaps', 'calls', 'innermost', 'samples', 'gpu', 'scheduler'];
        const strips = row.strip ? [row.strip] : kinds.flatMap(
            kind => TimelineRows.strips(row).filter(strip => strip.kind === kind).reverse());
        for (const distance of [0, painter.timeAt(x + 3) - time]) {
            const strip = strips.find(each => each.at(time, distance));

            if (strip)
                return {row, strip, slice: strip.at(time, distance)};
        }
        return {row};
    }

    opens({row}, {offsetX: x}) {
        return row && (row.type === 'thin' || (row.type === 'lane' && x < this.painter.gutter));
    }

    /* The pointer's position, within the part that shows time. */
    xOf(event) {
        return Math.min(Math.max(event.offsetX, this.painter.gutter), this.painter.width);
    }

    press(event) {
        if (event.button !== 0)
            return;
        this.painter.canvas.setPointerCapture(event.pointerId);
        this.drag = {
            x: event.offsetX,
            time: this.painter.timeAt(this.xOf(event)),
            pans: event.shiftKey || event.pointerType === 'touch',
            hasMoved: false,
        };
    }

    hover(event) {
        const {offsetX: x, offsetY: y} = event;
        const found = this.find(event);
        const message = x >= this.painter.gutter && this.painter.messageAt(x, y);

        this.painter.canvas.style.cursor = this.opens(found, event) ? 'pointer' : '';
        this.view.showTip(message ? timelineWords.message(message) : timelineWords.place(found),
                          event);
    }

    move(event) {
        const {drag, view, painter} = this;
        const x = this.xOf(event);

        if (!drag) {
            this.hover(event);
            return;
        }
        if (!drag.hasMoved && Math.abs(event.offsetX - drag.x) < DRAG_PIXELS_MIN)
            return;
        drag.hasMoved = true;
        view.tip.hidden = true;
        if (drag.pans) {
            view.pan((drag.time - painter.timeAt(x)) / (view.until - view.since));
            return;
        }
        view.band.hidden = false;
        view.band.style.left = `${Math.min(painter.xOf(drag.time), x)}px`;
        view.band.style.width = `${Math.abs(painter.xOf(drag.time) - x)}px`;
    }

    endDrag() {
        this.drag = null;
        this.view.band.hidden = true;
    }

    release(event) {
        const {drag, view, painter} = this;
        const time = painter.timeAt(this.xOf(event));

        this.endDrag();
        if (drag && drag.hasMoved && !drag.pans && time !== drag.time) {
            view.setRange(Math.min(drag.time, time), Math.max(drag.time, time));
        } else if (drag && !drag.hasMoved) {
            const found = this.find(event);

            view.choose(found);
            if (this.opens(found, event))
                view.toggleChoice();
        }
    }

    /* The wheel alone is left to scroll. */
    turn(event) {
        const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
        const across = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;

        if (event.ctrlKey || event.metaKey)
            this.view.zoom(2 ** (-event.deltaY * pixels / 200),
                           this.painter.timeAt(this.xOf(event)));
        else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
            this.view.pan(across * pixels / this.painter.width);
        else
            return;
        event.preventDefault();
    }

    static keys(view) {
        return dom.keys({
            '+': () => view.zoom(2),
            '=': () => view.zoom(2),
            '-': () => view.zoom(1 / 2),
            '0': () => view.setRange(),
            'ArrowLeft': () => view.pan(-1 / 4),
            'ArrowRight': () => view.pan(1 / 4),
            'ArrowUp': () => view.stepRow(-1),
            'ArrowDown': () => view.stepRow(1),
            'Home': () => view.stepRow(-Infinity),
            'End': () => view.stepRow(Infinity),
            'Enter': () => view.toggleChoice(),
            'Escape': () => view.choose({}),
            'n': () => view.stepSlice(1),
            'p': () => view.stepSlice(-1),
            'f': () => view.fitChoice(),
        });
    }
}
