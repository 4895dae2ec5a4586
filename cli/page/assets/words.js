/* Numbers, spelled as the text report spells them. */
/* exported words */
'use strict';

const words = {
    count(count) {
        return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
    },

    number(number) {
        const size = Math.abs(number);

        return size >= 1e4 && size < 1e15 ? words.count(number) : String(+number.toPrecision(6));
    },

    /* Shows three digits, or all of those before the point. */
    withUnit(value, unit) {
        return `${value.toFixed((value < 9.995) + (value < 99.95))} ${unit}`;
    },

    bytes(bytes) {
        const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
        let unit = 0;

        for (; bytes >= 1024; unit++)
            bytes /= 1024;
        return unit ? words.withUnit(bytes, units[unit]) : `${bytes} B`;
    },

    seconds(seconds) {
        if (seconds < 0)
            return `-${words.seconds(-seconds)}`;
        if (seconds >= 10000)
            return words.withUnit(seconds / 3600, 'h');
        for (const [scale, unit] of [[1, 's'], [1e3, 'ms'], [1e6, 'µs']]) {
            if (seconds * scale >= 0.9995)
                return words.withUnit(seconds * scale, unit);
        }
        return seconds > 0 ? `${Math.round(seconds * 1e9)} ns` : '0';
    },

    /* A part must not pass for nothing, nor for the whole. */
    fraction(fraction) {
        if (fraction > 0 && fraction < 0.0005)
            return '<0.1%';
        return `${(100 * (fraction > 0.999 && fraction < 1 ? 0.999 : fraction)).toFixed(1)}%`;
    },

    plural(count, noun) {
        return `${words.count(count)} ${noun}${count === 1 ? '' : 's'}`;
    },

    sentence(text) {
        return `${text[0].toUpperCase()}${text.slice(1)}.`;
    },

    /* A column's name, without the unit that its cells show. */
    label(name) {
        return name.replace(/_s$/, '').replace(/_/g, ' ').replace(/\b(cpu|mpi|gpu|rss|pid)\b/g,
                                                                 word => word.toUpperCase());
    },

    cell(type, value) {
        switch (type) {
        case 'count':
        case 'bytes':
        case 'seconds':
        case 'number':
        case 'fraction':
            return words[type](value);
        case 'moment':
            return `${value.toFixed(6)} s`;
        case 'boolean':
            return value ? 'yes' : 'no';
        case 'file':
            return value.slice(value.lastIndexOf('/') + 1);
        default:
            return String(value);
        }
    },
};
