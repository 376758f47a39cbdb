CREATE TABLE orders (
    id       integer PRIMARY KEY,
    item     text    NOT NULL,
    quantity integer NOT NULL,
    shipped  boolean NOT NULL DEFAULT false
);

CREATE FUNCTION announce_order() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        PERFORM walnotify.notify('orders', row_to_json(NEW)::text);
        PERFORM walnotify.notify('stock', format('%s -%s', NEW.item, NEW.quantity));
    ELSIF NEW.shipped AND NOT OLD.shipped THEN
        PERFORM walnotify.publish('shipments', jsonb_build_object('order', NEW.id, 'status', 'shipped'), key => NEW.id);
    END IF;
    RETURN NULL;
END
$$;

CREATE TRIGGER announce AFTER INSERT OR UPDATE ON orders
    FOR EACH ROW EXECUTE FUNCTION announce_order();
