/*
 * Paints slices pixel by pixel. Each column of a row shows the shares of its time by colour, so a
 * thousand calls in one pixel look as they would if they had been merged.
 */
/* exported TimelineRaster */
'use strict';

/* As they are stacked, from the bottom. timeline.css defines each. */
const SLICE_COLOURS = ['wait', 'runnable', 'mpi', 'transfer', 'kernel-0', 'kernel-1', 'kernel-2',
                       'running', 'blocked', 'work', 'code-0', 'code-1', 'code-2', 'code-3',
                       'code-4', 'code-5', 'other', 'gap'];
/* These are striped, so that they differ by more than their colour. */
const SLICE_STRIPES = {wait: 'stripe', gap: 'gap-stripe'};
const SLICE_TINTS = {code: 6, kernel: 3};
/* In a lower row, colours are mixed and not stacked. */
const STACKED_HEIGHT_MIN = 8;
const WIDE_PIXELS = 4;
/* What a share that was rounded to nothing is drawn as. */
const SHARE_MIN = 0.004;

class TimelineRaster {
    /* `colours` maps a name to red, green and blue. */
    constructor(image, colours, scale, since, until) {
        Object.assign(this, {image, colours, scale, since, until});
        this.width = image.width;
        this.pixels = new Uint32Array(image.data.buffer);
        this.shares = new Map();
    }

    static colourOf(label) {
        const tints = SLICE_TINTS[label.kind];

        if (!label.colour)
            label.colour = tints ? `${label.kind}-${label.number % tints}` : label.kind;
        return label.colour;
    }

    sharesOf(key) {
        if (!this.shares.has(key))
            this.shares.set(key, new Float32Array(this.width));
        return this.shares.get(key);
    }

    cover(key, start, end, share) {
        const shares = this.sharesOf(key);
        const perTime = this.width / (this.until - this.since);
        let left = (start - this.since) * perTime;
        let right = (end - this.since) * perTime;

        /* A wide slice gets straight edges. */
        if (right - left >= WIDE_PIXELS) {
            left = Math.round(left);
            right = Math.round(right);
        }
        left = Math.max(left, 0);
        right = Math.min(right, this.width);
        for (let x = Math.floor(left); x < right; x++)
            shares[x] += share * (Math.min(x + 1, right) - Math.max(x, left));
    }

    /* `keyOf` gives a label's colour; it gets null for the rest of a merged slice. */
    coverStrip(strip, keyOf) {
        const isOfOneKind = strip.kind === 'waits' || strip.kind === 'gaps';

        strip.each(this.since, this.until, ({start, end, label, parts, busy}) => {
            if (!parts) {
                this.cover(keyOf(label), start, end, 1);
                return;
            }

            let rest = busy;
            for (const part of parts) {
                this.cover(keyOf(part.label), start, end, part.share || SHARE_MIN);
                rest -= part.share;
            }
            /* Less is only the rounding of the parts. */
            if (rest > 0)
                this.cover(keyOf(rest < 0.03 || isOfOneKind ? parts[0].label : null), start, end,
                           rest);
        });
    }

    addStrip(strip) {
        this.coverStrip(strip, label => label ? TimelineRaster.colourOf(label) : 'other');
    }

    /* Splits a lane's time into waiting, the rest of MPI, gaps, and all else that is known. */
    addSummary(strips) {
        const calls = strips.filter(strip => strip.kind === 'calls' || strip.kind === 'innermost');

        for (const strip of strips) {
            if (strip.kind === 'waits' || strip.kind === 'gaps')
                this.addStrip(strip);
            else if (calls.includes(strip) || (strip.kind === 'samples' && !calls.length))
                this.coverStrip(strip, label => label && label.kind === 'mpi' ? 'mpi' : 'unused');
        }
        this.coverKnown(strips, calls);

        const [wait, mpi, gap, work] = ['wait', 'mpi', 'gap', 'work'].map(
            key => this.sharesOf(key));
        for (let x = 0; x < this.width; x++) {
            const inside = Math.min(Math.max(mpi[x], wait[x]), 1);

            mpi[x] = inside - wait[x];
            gap[x] = Math.min(gap[x], 1 - inside);
            work[x] = Math.min(work[x], 1) - inside - gap[x];
        }
    }

    /* Between its first call and its last, a thread is known even where it has none. */
    coverKnown(strips, calls) {
        const start = Math.min(...calls.map(strip => strip.slices[0].start));
        const end = Math.max(...calls.map(strip => strip.slices[strip.slices.length - 1].reach));
        const other = strips.find(strip => strip.kind === 'samples') ||
                      strips.find(strip => strip.kind === 'scheduler');

        if (calls.length)
            this.cover('work', start, end, 1);
        if (other)
            this.coverStrip(other, label => (
                label && ['blocked', 'runnable'].includes(label.kind) ? 'unused' : 'work'));
    }

    static pack(red, green, blue, alpha) {
        return (alpha << 24 | blue << 16 | green << 8 | red) >>> 0;
    }

    mixColumn(layers, x, top, bottom) {
        let red = 0, green = 0, blue = 0, sum = 0;

        for (const {shares, colour} of layers) {
            const share = Math.max(shares[x], 0);

            red += share * colour[0];
            green += share * colour[1];
            blue += share * colour[2];
            sum += share;
        }

        const alpha = 255 * Math.min(sum, 1);
        const pixel = TimelineRaster.pack(red / sum, green / sum, blue / sum, alpha);
        for (let y = Math.max(top, 0); y < Math.min(bottom, this.image.height); y++)
            this.pixels[y * this.width + x] = pixel;
    }

    stackColumn(layers, x, top, bottom) {
        const whole = layers.reduce((sum, {shares}) => sum + Math.max(shares[x], 0), 0);
        const stripe = 2 * this.scale;
        let sum = 0, y = bottom;

        for (const {shares, pixel, stripePixel} of layers) {
            if (!(shares[x] > 1e-6))
                continue;
            sum += shares[x] / Math.max(whole, 1);

            const edge = Math.min(Math.round(bottom - sum * (bottom - top)), bottom - 1);
            for (; y > edge; y--) {
                if (y > 0 && y <= this.image.height)
                    this.pixels[(y - 1) * this.width + x] =
                        (x + y) % (3 * stripe) < stripe ? stripePixel : pixel;
            }
        }
    }

    /* Paints what has been added, and forgets it. */
    paint(top, height) {
        const pixelOf = name => TimelineRaster.pack(...this.colours[name], 255);
        const layers = SLICE_COLOURS.filter(name => this.shares.has(name)).map(name => ({
            shares: this.shares.get(name),
            colour: this.colours[name === 'work' ? 'mixed-work' : name],
            pixel: pixelOf(name),
            stripePixel: pixelOf(SLICE_STRIPES[name] || name),
        }));
        const [first, end] = [top, top + height].map(y => Math.round(y * this.scale));

        for (let x = 0; x < this.width; x++) {
            if (height < STACKED_HEIGHT_MIN)
                this.mixColumn(layers, x, first, end);
            else
                this.stackColumn(layers, x, first, end);
        }
        this.shares.clear();
    }
}
